package server

import "syscall"

// dieWithParent keeps a test run that is killed or times out from leaving servers behind.
func dieWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
