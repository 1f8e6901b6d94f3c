//go:build !linux

package wrap

import "syscall"

func diesWithUs() *syscall.SysProcAttr { return nil }
