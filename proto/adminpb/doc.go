// Package adminpb holds the services with which an operator looks after a cluster.
package adminpb
