apiVersion: v1
kind: Secret
metadata:
  name: database
  labels: {app.kubernetes.io/component: database}
stringData:
  # In a real app, keep this file encrypted with SOPS.
  POSTGRES_PASSWORD: only-an-example
---
apiVersion: v1
kind: Service
metadata:
  name: database
  labels: {app.kubernetes.io/component: database}
spec:
  clusterIP: None
  selector: {app.kubernetes.io/name: database}
  ports:
  - {name: postgres, port: 5432}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: database
  labels: {app.kubernetes.io/component: database}
spec:
  serviceName: database
  selector:
    matchLabels: {app.kubernetes.io/name: database}
  template:
    metadata:
      labels: {app.kubernetes.io/name: database}
    spec:
      containers:
      - name: postgres
        image: postgres:17
        envFrom:
        - secretRef: {name: database}
        env:
        - {name: PGDATA, value: /data/postgres}
        readinessProbe:
          exec: {command: [pg_isready]}
        volumeMounts:
        - {name: data, mountPath: /data}
      volumes:
      # A real database would claim a volume, which Lockage never deletes without being told to.
      - {name: data, emptyDir: {}}
