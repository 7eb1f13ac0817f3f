// Package kube gives address blocks to Kubernetes objects of any kind.
package kube
