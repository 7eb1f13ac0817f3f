apiVersion: v1
kind: NodeList
items:
  - metadata: {name: control-1}
    status:
      nodeInfo: {operatingSystem: linux, kubeletVersion: v1.34.3+rke2r1, kernelVersion: 6.8.0}
  - metadata: {name: windows-1}
    status:
      nodeInfo: {operatingSystem: windows, kubeletVersion: v1.34.3, kernelVersion: 10.0.20348}
