apiVersion: v1
kind: NodeList
items:
  - metadata: {name: a-new}
  - metadata: {name: b-new}
  - metadata: {name: garbled}
    spec: {podCIDR: garbage}
  - metadata: {name: outside}
    spec: {podCIDR: 10.16.3.0/24}
  - metadata: {name: twin-1}
    spec: {podCIDRs: [10.032.0.0/24]}
  - metadata: {name: twin-2}
    spec: {podCIDRs: [10.32.0.128/25]}
