package workerproc

// Launcher returns the command by which mrmini starts itself as a worker. It
// leads to the running program even once its file has been replaced, so that
// versions cannot mix.
func Launcher() []string { return []string{"/proc/self/exe", "worker"} }
