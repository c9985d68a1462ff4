package procgroup

// guard does nothing on macOS, where one process cannot read another's limits. There a
// group has to notice by itself that its parent is gone.
func guard(int, Command) (end func()) { return func() {} }
