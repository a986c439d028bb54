# After an hour in line, the first job that waits gets a reservation.
apiVersion: kuota.dev/v1alpha1
kind: QueuePolicy
metadata:
  name: backfill
spec:
  clusterQueues: [training]
  backfill:
    reserveAfterSeconds: 3600
