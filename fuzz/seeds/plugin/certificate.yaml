apiVersion: client.authentication.k8s.io/v1
status:
  clientCertificateData: |
    -----BEGIN CERTIFICATE-----
  clientKeyData: "-----BEGIN hunter2"
