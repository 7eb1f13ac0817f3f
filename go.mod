module example.com/cidrplan

go 1.24.0

require (
	github.com/stretchr/testify v1.12.1
	go.yaml.in/yaml/v3 v3.0.6
	go4.org/netipx v0.0.0-20260823151212-3075585bcbeb
	golang.org/x/text v0.34.0
	pgregory.net/rapid v1.3.0
)
