// Package project has only tests. They hold the rules that span packages: what
// may import what, the stored JSON formats, and the truth of the manual.
package project
