apiVersion: v2
name: pitbird
description: Pitbird's canary, as replicas on PostgreSQL.
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.25.0-0"
