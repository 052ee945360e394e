# Put the names of your two images here, or in an overlay, then: kubectl apply -k deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [sandboxes.yaml, service.yaml]
images:
  - {name: sandloop-service, newName: registry.example.com/sandloop-service, newTag: "1"}
configMapGenerator:
  - name: sandloop
    namespace: sandloop
    literals: [SANDBOX_IMAGE=registry.example.com/sandloop-default:1]
