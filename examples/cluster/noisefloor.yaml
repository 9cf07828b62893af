# For the releaser and the workers alike. Workers open neither folder.
data_dir: /data/store
keys: {dir: /keys/ring}
listen: ":8750"
ops_listen: ":8751"
# That port answers to addresses, to cluster.releaser's host and to the certificate's names.
# If Prometheus uses another, list it: ops_hosts: [noisefloor.NAMESPACE.svc]
tls: {cert_file: /tls/tls.crt, key_file: /tls/tls.key}

cluster:
  shards: 64
  replicas: 3
  secret: {env: NOISEFLOOR_CLUSTER_SECRET}
  releaser: https://noisefloor:8751
  tls: {ca_file: /tls/ca.crt}
  listen: ":8752" # where workers take events over HTTP

datasets:
  - name: web
    person: user
    time: {field: ts}
    budget: {period: 1d, epsilon: 1, delta: 1e-9, accounting: zcdp}
    fields:
      page: {class: public}
    kafka: {brokers: ["kafka:9092"], topic: views} # with no topic, its events come only over HTTP

metrics:
  - name: views
    dataset: web
    window: 5m
    group_by: [page]
    share: 0.5
    measures: [{name: views, kind: count}]
