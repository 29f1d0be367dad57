//go:build !linux

package controlplane

import "syscall"

// dieWithParent has no equivalent here: only Stop and Ctrl-C end the servers.
func dieWithParent() *syscall.SysProcAttr {
	return nil
}
