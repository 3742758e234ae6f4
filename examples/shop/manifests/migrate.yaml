# It runs once, and again whenever this file changes.
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
spec:
  ttlSecondsAfterFinished: 600
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: migrate
        image: postgres:17
        command: [psql, -h, database, -U, postgres, -c, "create table if not exists orders (id serial primary key)"]
        env:
        - name: PGPASSWORD
          valueFrom:
            secretKeyRef: {name: database, key: POSTGRES_PASSWORD}
