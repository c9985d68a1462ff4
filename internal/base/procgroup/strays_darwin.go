package procgroup

// markStrays does nothing on macOS, where one process cannot read another's limits.
func markStrays(int, string) (kill func()) { return func() {} }
