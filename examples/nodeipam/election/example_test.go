package election_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"k8s.io/client-go/kubernetes"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"example.com/cidrplan/examples/nodeipam/election"
)

// This example needs a cluster, so it is compiled but not run.
func Example() {
	restConfig := ctrl.GetConfigOrDie()
	config := election.Config{Namespace: "kube-system", Name: "my-controller", LeaseDuration: 15 * time.Second, RenewDeadline: 10 * time.Second}
	lock, err := election.New(kubernetes.NewForConfigOrDie(restConfig).CoordinationV1(), config)
	if err != nil {
		log.Fatal(err)
	}
	mgr, err := ctrl.NewManager(restConfig, ctrl.Options{
		LeaderElection:                      true,
		LeaderElectionID:                    config.Name,
		LeaderElectionResourceLockInterface: lock,
		LeaderElectionReleaseOnCancel:       true,
		LeaseDuration:                       &config.LeaseDuration,
		RenewDeadline:                       &config.RenewDeadline,
	})
	if err != nil {
		log.Fatal(err)
	}
	work := func(ctx context.Context) error {
		// Touch the objects, load them, and start the workers. Each worker reads an object, and then:
		if lock.Held() {
			fmt.Println("write it, conditional on the resource version that was read")
		}
		<-ctx.Done()
		return ctx.Err()
	}
	if err := mgr.Add(manager.RunnableFunc(func(ctx context.Context) error { return lock.Lead(ctx, work) })); err != nil {
		log.Fatal(err)
	}
	if err := mgr.Start(ctrl.SetupSignalHandler()); err != nil {
		log.Fatal(err) // also when the term ends
	}
}
