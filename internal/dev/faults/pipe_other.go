//go:build !linux

package main

import "os"

func shrinkPipe(*os.File) {}
