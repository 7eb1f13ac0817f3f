apiVersion: v1
kind: ConfigMap
metadata:
  name: nodeipam
  namespace: kube-system
data:
  # Set your own ranges before you apply this: a node's CIDRs can never be changed.
  pools.yaml: |
    pools:
      - name: default
        ranges: [10.244.0.0/16]
        ipv4Bits: 24
