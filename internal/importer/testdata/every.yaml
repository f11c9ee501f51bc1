client:
  version: v3
  address: db1:9669,db2:9669
  user: loader
  password: secret/@${x} 1
  concurrencyPerAddress: 2
  reconnectInitialInterval: 1s
  retry: 2
  retryInitialInterval: 2s
  ssl: {enable: true, certPath: tls/cert.pem, keyPath: tls/key.pem, caPath: /etc/ca.pem, insecureSkipVerify: true}
manager:
  spaceName: my shop
  batch: 128
  readerConcurrency: 50
  importerConcurrency: 512
  statsInterval: 10s
  hooks:
    before:
      - statements:
          - CREATE SPACE `my shop`(vid_type = fixed_string(100)) COMMENT = "${kept}"
          - ""
          - CREATE USER reader WITH PASSWORD 'secret2'
      - null
      - wait: 20s
    after:
      - statements: [USE `my shop`, SUBMIT JOB STATS]
log: {level: warn, console: false, files: [import.log], fields: [{key: run, value: 7}]}
sources:
  - path: data/*.csv
    batch: 256
    csv: {delimiter: "\t", withHeader: true, lazyQuotes: true, comment: "#"}
    tags:
      - name: Person
        ignoreExistedIndex: false
        filter: {expr: 'Record[1] != "é Record ${x}" && Record[2] > "1"'}
        id: {concatItems: ["{p}${", 0, "1"]}
        props:
          - {name: key, index: 1}
          - {name: props, type: Date, index: 2, nullable: true, nullValue: "NULL", alternativeIndices: [3, 4], defaultValue: 2020-01-01}
          - {name: field, index: 3, nullable: true, nullValue: NULL, defaultValue: ""}
    edges:
      - {name: KNOWS, src: {id: {index: 0}}, dst: {id: {index: 1}}, rank: {index: 2}}
      - {name: KNOWS, mode: update, src: {id: {}}, dst: {id: {}}, props: [{name: since, type: TIMESTAMP, index: 5}]}
  - s3: {endpoint: "http://127.0.0.1:9000", region: us-east-1, accessKeyID: secret3, accessKeySecret: secret4, token: secret5, bucket: b, key: /a.csv}
    tags: &gone [{name: Person, mode: DELETE, id: {}}]
  - oss: {endpoint: "127.0.0.1:9000", accessKeyID: secret6, accessKeySecret: secret7, bucket: b, key: a.csv}
    tags: *gone
  - gcs: {endpoint: "http://127.0.0.1:4443", credentialsJSON: secret8, bucket: b, key: a.csv}
    tags: *gone
  - gcs: {credentialsFile: gcs.json, withoutAuthentication: true, bucket: b, key: a.csv}
    tags: *gone
  - ftp: {host: files, port: 21, user: u, password: "secret${9}", path: /a.csv}
    tags: *gone
  - ftp: {host: "::1", port: 21, user: u, password: secret10, path: a.csv}
    tags: *gone
  - sftp: {host: files, port: 22, user: u, password: secret11, keyFile: id, keyData: secret12, passphrase: secret13, path: /a.csv}
    tags: *gone
  - hdfs:
      address: nn1:8020,nn2:8020
      user: u
      path: /events/*.csv
      servicePrincipalName: nn/_HOST
      krb5ConfigFile: krb5.conf
      password: secret14
      keyTabFile: u.keytab
      ccacheFile: /tmp/ccache
      dataTransferProtection: privacy
      disablePAFXFAST: true
    tags: *gone
