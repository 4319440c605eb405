apiVersion: 1
providers:
  - name: streamdedup
    type: file
    options:
      path: /etc/grafana/dashboards
