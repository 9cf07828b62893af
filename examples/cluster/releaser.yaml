apiVersion: apps/v1
kind: StatefulSet
metadata: {name: noisefloor-releaser}
spec:
  replicas: 1 # a second would be fenced
  serviceName: noisefloor
  selector:
    matchLabels: {app: noisefloor, role: releaser}
  template:
    metadata:
      labels: {app: noisefloor, role: releaser}
    spec:
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, fsGroup: 65532, fsGroupChangePolicy: OnRootMismatch}
      containers:
        - name: releaser
          image: noisefloor
          imagePullPolicy: IfNotPresent
          args: [serve, -c, /config/noisefloor.yaml]
          env:
            - {name: NOISEFLOOR_ADMIN_TOKEN, valueFrom: {secretKeyRef: {name: noisefloor, key: admin-token}}}
            - {name: NOISEFLOOR_CLUSTER_SECRET, valueFrom: {secretKeyRef: {name: noisefloor, key: cluster-secret}}}
          ports:
            - {name: api, containerPort: 8750}
            - {name: ops, containerPort: 8751}
          readinessProbe:
            httpGet: {path: /healthz, port: api, scheme: HTTPS}
          resources:
            requests: {cpu: "1", memory: 2Gi}
          securityContext: {readOnlyRootFilesystem: true, allowPrivilegeEscalation: false}
          volumeMounts:
            - {name: config, mountPath: /config}
            - {name: tls, mountPath: /tls}
            - {name: data, mountPath: /data}
            - {name: keys, mountPath: /keys}
      volumes:
        - {name: config, configMap: {name: noisefloor}}
        - {name: tls, secret: {secretName: noisefloor-tls}}
  volumeClaimTemplates: # two, so that restoring the data never takes the ledger head back
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 50Gi}}}
    - metadata: {name: keys}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: Service
metadata: {name: noisefloor}
spec:
  selector: {app: noisefloor, role: releaser}
  ports:
    - {name: api, port: 8750}
    - {name: ops, port: 8751}
---
# The ops port has exact counts, so only workers and Prometheus may reach it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: noisefloor-releaser}
spec:
  podSelector:
    matchLabels: {app: noisefloor, role: releaser}
  ingress:
    - ports: [{port: api}]
    - ports: [{port: ops}]
      from:
        - podSelector:
            matchLabels: {app: noisefloor, role: worker}
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: monitoring}
