package controlplane

import "syscall"

// dieWithParent covers the ends that skip Stop, such as a test's time-out.
func dieWithParent() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
