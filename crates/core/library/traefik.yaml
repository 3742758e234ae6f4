# Traefik, which writes no status.
- group: traefik.io
  current: "true"
- group: traefik.containo.us
  current: "true"
