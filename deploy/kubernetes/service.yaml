# `sandloop serve`. Its token, and the model's variables, are in a Secret named `sandloop`.
apiVersion: v1
kind: Namespace
metadata:
  name: sandloop
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: sandloop
  namespace: sandloop
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: sandloop
  namespace: sandloop-sandboxes
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: sandloop}
subjects:
  - {kind: ServiceAccount, name: sandloop, namespace: sandloop}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: store
  namespace: sandloop
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 10Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: sandloop
  namespace: sandloop
spec:
  # The store is one SQLite file, and a lasting sandbox belongs to the process that started it.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: sandloop}
  template:
    metadata:
      labels: {app.kubernetes.io/name: sandloop}
    spec:
      serviceAccountName: sandloop
      enableServiceLinks: false
      terminationGracePeriodSeconds: 40
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: sandloop
          image: sandloop-service
          args:
            - serve
            - --host=0.0.0.0
            - --port=8765
            - --backend=kubernetes
            - --namespace=sandloop-sandboxes
            - --image=$(SANDBOX_IMAGE)
            - --allow=yahoo-finance
          env:
            - {name: SANDLOOP_HOME, value: /data/sandloop}
            - name: SANDLOOP_ALLOWED_HOSTS
              value: sandloop sandloop.sandloop sandloop.sandloop.svc sandloop.sandloop.svc.cluster.local
            - name: SANDLOOP_TOKEN
              valueFrom:
                secretKeyRef: {name: sandloop, key: SANDLOOP_TOKEN}
          envFrom:
            - configMapRef: {name: sandloop}
            - secretRef: {name: sandloop}
          ports:
            - {name: http, containerPort: 8765}
          # It listens once its pool is full, for which a node may have to pull the sandbox's image.
          startupProbe:
            tcpSocket: {port: http}
            periodSeconds: 2
            failureThreshold: 180
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          livenessProbe:
            tcpSocket: {port: http}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
          volumeMounts:
            - {name: store, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: store
          persistentVolumeClaim: {claimName: store}
        - name: tmp
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: sandloop
  namespace: sandloop
spec:
  selector: {app.kubernetes.io/name: sandloop}
  ports:
    - {name: http, port: 8765, targetPort: http}
