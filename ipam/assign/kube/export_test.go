package kube

import (
	"example.com/cidrplan/ipam/assign"
)

func (c *Controller[T]) Store() assign.Store[T] { return c.store }
