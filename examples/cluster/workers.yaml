apiVersion: apps/v1
kind: Deployment
metadata: {name: noisefloor-worker}
spec:
  replicas: 3
  selector:
    matchLabels: {app: noisefloor, role: worker}
  template:
    metadata:
      labels: {app: noisefloor, role: worker}
    spec:
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true}
      containers:
        - name: worker
          image: noisefloor
          imagePullPolicy: IfNotPresent
          args: [worker, -c, /config/noisefloor.yaml]
          env:
            - {name: NOISEFLOOR_CLUSTER_SECRET, valueFrom: {secretKeyRef: {name: noisefloor, key: cluster-secret}}}
          ports:
            - {name: events, containerPort: 8752}
          readinessProbe:
            httpGet: {path: /readyz, port: events, scheme: HTTPS}
            periodSeconds: 2
          resources:
            requests: {cpu: "2", memory: 8Gi} # limits.max_state, and room for a lost worker's shards
          securityContext: {readOnlyRootFilesystem: true, allowPrivilegeEscalation: false}
          volumeMounts:
            - {name: config, mountPath: /config}
            - {name: tls, mountPath: /tls}
      volumes:
        - {name: config, configMap: {name: noisefloor}}
        - {name: tls, secret: {secretName: noisefloor-tls}}
---
# Senders post their events here.
apiVersion: v1
kind: Service
metadata: {name: noisefloor-events}
spec:
  selector: {app: noisefloor, role: worker}
  ports:
    - {name: events, port: 8752}
