package id

import "testing"

func TestAttemptNameParsesToItsParts(t *testing.T) {
	const name = "attempt_17_0002_r_000031_4"
	got, err := ParseAttempt(name)
	want := Attempt{Task{Job{17, 2}, Reduce, 31}, 4}
	if err != nil || got != want {
		t.Fatalf("ParseAttempt(%q) = %+v, %v; want %+v", name, got, err, want)
	}
	if got.Task.String() != "task_17_0002_r_000031" || got.Task.Job.String() != "job_17_0002" {
		t.Errorf("its task is %s and its job %s", got.Task, got.Task.Job)
	}
}

func TestOtherNamesAreRefused(t *testing.T) {
	for _, name := range []string{
		"", "job_17", "job_17_2", "job_-1_0002", "job_17_0002/..", "task_17_0002",
		"attempt_17_0002_x_000031_4", "attempt_17_0002_m_000031_../4", "attempt_17_0002_m_99999999999_0",
	} {
		if _, err := ParseJob(name); err == nil {
			t.Errorf("ParseJob accepted %q", name)
		}
		if _, err := ParseAttempt(name); err == nil {
			t.Errorf("ParseAttempt accepted %q", name)
		}
	}
}
