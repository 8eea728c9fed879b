# What Kubernetes asks of any custom resource. The schema of spec comes from the CRD.
# An empty schema takes any value: these are the fields that the API server fills in.
type: object
required: [apiVersion, kind, metadata]
properties:
  apiVersion: {type: string, enum: [allocsync.dev/v1]}
  kind: {type: string, enum: [ConsulWorkload]}
  status: {}
  metadata:
    type: object
    required: [name]
    properties:
      name:
        type: string
        maxLength: 253
        pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'
        description: A name has lower-case letters, digits, and inner hyphens and dots.
      namespace: {type: string, maxLength: 63, pattern: '^([a-z0-9]([-a-z0-9]*[a-z0-9])?)?$'}
      labels:
        type: object
        propertyNames:
          maxLength: 317
          pattern: '^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?$'
          description: &key A key is an optional DNS name and /, then up to 63 letters, digits and inner -, _ and dots.
        additionalProperties: {type: string, maxLength: 63, pattern: '^([A-Za-z0-9]([-\w.]*[A-Za-z0-9])?)?$'}
      annotations:
        type: object
        propertyNames:
          maxLength: 317
          pattern: '(?i)^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[a-z0-9]([-\w.]{0,61}[a-z0-9])?$'
          description: *key
        additionalProperties: {type: string, maxLength: 262144}
      finalizers: {type: array, items: {type: string}}
      ownerReferences: {type: array}
      generateName: {type: string}
      creationTimestamp: {}
      deletionGracePeriodSeconds: {}
      deletionTimestamp: {}
      generation: {}
      managedFields: {}
      resourceVersion: {}
      selfLink: {}
      uid: {}
