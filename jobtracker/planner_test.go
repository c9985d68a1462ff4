package jobtracker

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mrmini/mrmini/internal/base/sleep"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// A slowSubmit takes an hour to plan.
type slowSubmit struct {
	planner
	begun, released, used int
}

func (s *slowSubmit) call(patience time.Duration) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	defer synctest.Wait()
	makePlan := func(ctx context.Context) (*pb.Plan, func(), error) {
		s.begun++
		return &pb.Plan{}, func() { s.released++ }, sleep.For(ctx, time.Hour)
	}
	return s.withPlan(ctx, "token", makePlan, func(_ *pb.Plan, err error) error {
		s.used++
		return err
	})
}

func (s *slowSubmit) expect(t *testing.T, begun, released, used int) {
	t.Helper()
	synctest.Wait()
	if s.begun != begun || s.released != released || s.used != used {
		t.Errorf("%d plans begun, %d released and %d used; want %d, %d and %d",
			s.begun, s.released, s.used, begun, released, used)
	}
}

func TestARepeatedSubmitJoinsThePlanning(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s slowSubmit
		if s.call(40*time.Minute) == nil {
			t.Error("a call that broke off got a plan")
		}
		time.Sleep(30 * time.Second)
		s.expect(t, 1, 0, 0)
		if err := s.call(20 * time.Minute); err != nil {
			t.Error(err)
		}
		s.expect(t, 1, 1, 1)
	})
}

func TestPlanningThatNobodyWantsEnds(t *testing.T) {
	for name, end := range map[string]func(*slowSubmit){
		"abandoned": func(s *slowSubmit) { s.abandon("token") },
		"forgotten": func(*slowSubmit) { time.Sleep(61 * time.Second) },
		"stopped":   func(s *slowSubmit) { s.stop() },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var s slowSubmit
				_ = s.call(time.Minute)
				end(&s)
				s.expect(t, 1, 1, 0)
			})
		})
	}
}
