package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAnUnknownRangeNamesItsFlagAndTheUnreadFiles(t *testing.T) {
	const flags = " --pods 10.60.0.0/16 --services 10.61.0.0/16"
	for name, text := range map[string]string{
		"main.tf":           "\ncluster_ipv4_cidr_block = \"10.60.0.0/16\"\nservices_ipv4_cidr_block = \"10.61.0.0/16\"\n",
		"up.sh":             "#!/bin/sh\nkubeadm init --pod-network-cidr=10.60.0.0/16 \\\n  --service-cidr 10.61.0.0/16\n",
		"chart/values.yaml": "ourCluster:\n  podsCidr: 10.60.0.0/16\n  servicesCidr: 10.61.0.0/16\n",
	} {
		for _, beside := range []string{"", poolAt("a", "192.0.2.0/28")} {
			inFolder(t, map[string]string{name: text, "other.yaml": beside + "---\n" + unrelated, "README.md": "Choose a pod CIDR.\n"})
			for _, command := range []string{"check", "show"} {
				r := cidrplan(command+" .", "")
				assert.Regexp(t, `no pod range .* may be set in `+name+`:2; pass --pods CIDRS`, r.stdout+r.stderr)
				assert.Regexp(t, `no service range .* may be set in `+name+`:3; pass --services CIDRS`, r.stdout+r.stderr)
			}
			assert.Equal(t, exitOK, cidrplan("check --strict ."+flags, "").code, name)
			assert.Equal(t, "overlap-pod-reserved", codesOf(t, "check . --reserve 10.60.0.0/24"+flags, ""), name)
		}
	}

	inFolder(t, map[string]string{"main.tf": "pod_cidr = \"10.60.0.0/16\"\n"})
	assert.Contains(t, cidrplan("check main.tf", "").stderr, "main.tf:1; pass --pods")
	assert.Equal(t, exitOK, cidrplan("check main.tf"+flags, "").code)
}

func TestADefaultRangeIsInDoubtIfAnUnreadFileSetsAnother(t *testing.T) {
	const k3s = "cluster-init: true\ntls-san: [a.example.test]\nflannel-backend: vxlan\n"
	for name, text := range map[string]string{
		"up.sh":     "k3s server --cluster-cidr=10.42.0.0/16\nk3s server --service-cidr 10.43.0.0/16 --cluster-cidr=10.60.0.0/16\n",
		"hosts.ini": "[all:vars]\ncluster_cidr=10.60.0.0/16\n",
		"main.tf":   "\ncluster_ipv4_cidr = \"10.60.0.0/16\"\n",
		"dual.env":  "\nPOD_CIDRS=${POD_CIDRS:-10.42.0.0/16,fd00::/56}\n",
	} {
		inFolder(t, map[string]string{"config.yaml": k3s, name: text})
		r := cidrplan("check --strict .", "")
		assert.Equal(t, exitProblems, r.code, name)
		assert.Regexp(t, `pod range was taken to be the default, 10.42.0.0/16, but another is set in `+name+`:2.*--pods CIDRS`, r.stdout)
		assert.NotContains(t, r.stdout, "service range was taken", name)
		assert.Equal(t, exitOK, cidrplan("check --strict . --pods 10.60.0.0/16", "").code, name)
		assert.Equal(t, exitOK, cidrplan("check --strict . --exclude "+name, "").code, name)
	}
	for name, text := range map[string]string{
		"same.sh":             "k3s server --cluster-cidr=10.42.0.0/16\n",
		"comment.sh":          "# k3s server --cluster-cidr=10.60.0.0/16\n",
		"route.sh":            "ip route add $POD_CIDR via $GATEWAY src 10.60.0.0/16\n",
		"molecule/ipv6/up.sh": "k3s server --cluster-cidr=fd00::/56\n",
		"README.md":           "Try `--cluster-cidr=10.60.0.0/16`.\n",
	} {
		inFolder(t, map[string]string{"config.yaml": k3s, name: text})
		assert.Equal(t, exitOK, cidrplan("check --strict .", "").code, name)
	}
}

func TestTheRangeFlagsOverrideTheFiles(t *testing.T) {
	assert.Empty(t, codesOf(t, "check - --pods 10.60.0.0/16", faultyConfig))
	assert.Equal(t, "overlap-pod-service", codesOf(t, "check - --services 10.42.0.0/16", cleanConfig))

	inFolder(t, map[string]string{"a.yaml": poolAt("a", "10.60.0.0/28"), "b.yaml": poolAt("a", "10.60.0.0/28")})
	const line = "check --cluster a=a.yaml --cluster b=b.yaml"
	assert.Contains(t, cidrplan(line, "").stdout, "--pods NAME=CIDRS for one")
	assert.Equal(t, "b:overlap-pod-loadbalancer", codesOf(t, line+" --pods 10.60.0.0/16 --pods a=10.62.0.0/16", ""))
	for flag, says := range map[string]string{
		"--pods c=10.60.0.0/16":          `--pods names the cluster "c"`,
		"--services 10.60.0.1":           "give a CIDR",
		"--pods 10.60.0.1-10.60.0.9":     "give a CIDR",
		"--services 10.33.0.0/14":        "10.32.0.0/14",
		"--pods= --services 10.0.0.0/16": "give a range",
	} {
		r := cidrplan(line+" "+flag, "")
		assert.Equal(t, exitBadInput, r.code, flag)
		assert.Contains(t, r.stderr, says)
	}
}
