package main

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// A fault is one thing that goes wrong.
type fault struct {
	name string
	// inject reports whether there was still something to do it to.
	inject func(*trial) bool
	stalls bool   // only a time-out ends it
	disk   string // the folder that must be a disk of its own
}

// These names are those that the checks make an allowance for.
const (
	killRunner = "kill metaharness"
	killKeeper = "kill the keeper"
	fillRecord = "fill the record's disk"
)

var faults = []fault{
	{name: "kill the vendor", inject: send((*trial).vendorProcess, syscall.SIGKILL)},
	{name: "terminate the vendor", inject: send((*trial).vendorProcess, syscall.SIGTERM)},
	{name: killKeeper, inject: send((*trial).keeperProcess, syscall.SIGKILL)},
	{name: killRunner, inject: send((*trial).runnerProcess, syscall.SIGKILL)},
	{name: "terminate metaharness", inject: send((*trial).runnerProcess, syscall.SIGTERM)},
	{name: "interrupt metaharness", inject: send((*trial).runnerProcess, syscall.SIGINT)},
	{name: "stop the vendor", inject: send((*trial).vendorProcess, syscall.SIGSTOP), stalls: true},
	{name: "stop the keeper", inject: send((*trial).keeperProcess, syscall.SIGSTOP), stalls: true},
	{name: "pause the vendor", inject: pause((*trial).vendorProcess)},
	{name: "pause metaharness", inject: pause((*trial).runnerProcess)},
	{name: "stall the model", inject: func(t *trial) bool { return !t.modelStalls.Swap(true) }, stalls: true},
	{name: "stall the reader", inject: func(t *trial) bool { return !t.readerStalls.Swap(true) }, stalls: true},
	{name: "close the model's connections", inject: func(t *trial) bool { return t.model.Close() == nil }},
	{name: "close stdin", inject: func(t *trial) bool { return t.stdin.Close() == nil }},
	{name: "close stdout", inject: func(t *trial) bool { return t.stdout.Close() == nil }},
	{name: fillRecord, inject: fill(stateFolder), disk: stateFolder},
	{name: "fill the scratch folder's disk", inject: fill(tmpFolder), disk: tmpFolder},
}

func send(find func(*trial) *os.Process, signal syscall.Signal) func(*trial) bool {
	return func(t *trial) bool {
		process := find(t)
		return process != nil && process.Signal(signal) == nil
	}
}

func pause(find func(*trial) *os.Process) func(*trial) bool {
	return func(t *trial) bool {
		process := find(t)
		if process == nil || process.Signal(syscall.SIGSTOP) != nil {
			return false
		}
		time.Sleep(1500 * time.Millisecond) // longer than we and the keeper wait for each other
		_ = process.Signal(syscall.SIGCONT) // it may have been killed
		return true
	}
}

const (
	diskSize = 16 << 20
	ballast  = "ballast"
)

func fill(folder string) func(*trial) bool {
	return func(t *trial) bool {
		err := os.WriteFile(filepath.Join(t.dir, folder, ballast), make([]byte, diskSize), 0o600)
		return errors.Is(err, syscall.ENOSPC)
	}
}
