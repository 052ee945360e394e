# Where sandboxes run. It is a namespace of their own because whoever may create pods in a
# namespace can read its secrets.
apiVersion: v1
kind: Namespace
metadata:
  name: sandloop-sandboxes
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
# All that the kubernetes backend needs.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: sandloop
  namespace: sandloop-sandboxes
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, get, list, watch, delete]
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [create, get] # A WebSocket begins with a GET.
---
# A second wall, where the cluster honours it. The pods close their network themselves.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: no-network
  namespace: sandloop-sandboxes
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
