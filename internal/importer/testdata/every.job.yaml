# Converted from "every.yaml", a config of nebula-importer.
# Unlike -c, apply keeps state and a marker, creates what the schema lacks, and stops
# at many rejects (see --max-rejects). Batch, concurrency and log settings are flags.
# Secrets come from the environment: IDEMGRAPH_PASSWORD, HOOK_PASSWORD, S3_ACCESS_KEY_ID, S3_ACCESS_KEY_SECRET, S3_TOKEN, OSS_ACCESS_KEY_ID, OSS_ACCESS_KEY_SECRET, GCS_CREDENTIALS_JSON, FTP_PASSWORD, FTP_PASSWORD_2, SFTP_PASSWORD, SFTP_KEY, SFTP_PASSPHRASE, HDFS_PASSWORD.
# Note: every.yaml:56: the SFTP server's key is checked only if ~/.ssh/known_hosts lists files
name: every
target: nebula://loader:${IDEMGRAPH_PASSWORD}@db1:9669,db2:9669/my%20shop?tls=skip-verify&ca=/etc/ca.pem&cert=/DIR/tls/cert.pem&key=/DIR/tls/key.pem
vid: key # the keys are the ids
adopt: true # the tags may have other rows already
zone: server # for times that name no zone
space: # only for a target that does not exist yet
  vid_type: FIXED_STRING(100)
hooks:
  before:
    - statements:
        - CREATE SPACE `my shop`(vid_type = fixed_string(100)) COMMENT = "$${kept}"
        - CREATE USER reader WITH PASSWORD '${HOOK_PASSWORD}'
    - wait: 20s
  after:
    - statements:
        - USE `my shop`
        - SUBMIT JOB STATS
  patience: 5s # how long a failed statement is retried
sources:
  - path: /DIR/data/*.csv
    format: csv
    delimiter: "\t"
    header: false # fields are positions, from 0
    skip_header: true
    comment: '#'
    lazy_quotes: true
    trim: false # blanks around an id are part of it
    vertices:
      - tag: Person
        namespace: "" # all tags share their ids
        key: {template: '{{p}}$${{{0}1'}
        where: $text[1] != "é Record $${x}" && $text[2] > "1" # $text has the cells as they were written
        duplicates: last # the later source wins, and then the later row
        write: replace # INSERT: other columns are reset; upsert would keep them
        props: # format ngql reads NULL, 0x1F and 2020-05, and an empty cell as ""
          key: {type: string, field: 1, format: ngql}
          props: {type: date, field: 2, format: ngql, nulls: ["NULL"], fallback: ["3", "4"], default: "2020-01-01"}
          field: {type: string, field: 3, format: ngql, nulls: [""], default: ""}
    edges:
      - from: {key: 0}
        type: KNOWS
        to: {key: 1}
        rank: {field: 2, format: ngql}
        dangling: count # edges to absent vertices are stored, and counted
        duplicates: last
        write: replace
      - from: {key: 0}
        type: KNOWS
        to: {key: 0}
        dangling: allow
        props:
          since: {type: timestamp, field: 5, format: ngql}
        duplicates: last
        write: update # UPDATE: a row that does not exist is a reject
  - path: s3://b/a.csv
    connect:
      endpoint: http://127.0.0.1:9000
      region: us-east-1
      user: ${S3_ACCESS_KEY_ID}
      password: ${S3_ACCESS_KEY_SECRET}
      token: ${S3_TOKEN}
    format: csv
    delimiter: ','
    header: false
    trim: false
    vertices:
      - tag: Person
        namespace: ""
        key: 0
        duplicates: last
        delete: "true" # DELETE
        keep_edges: true # only the tag is deleted
  - path: oss://b/a.csv
    connect:
      endpoint: http://127.0.0.1:9000
      user: ${OSS_ACCESS_KEY_ID}
      password: ${OSS_ACCESS_KEY_SECRET}
    format: csv
    delimiter: ','
    header: false
    trim: false
    vertices:
      - tag: Person
        namespace: ""
        key: 0
        duplicates: last
        delete: "true"
        keep_edges: true
  - path: gs://b/a.csv
    connect:
      endpoint: http://127.0.0.1:4443
      key: ${GCS_CREDENTIALS_JSON}
    format: csv
    delimiter: ','
    header: false
    trim: false
    vertices:
      - tag: Person
        namespace: ""
        key: 0
        duplicates: last
        delete: "true"
        keep_edges: true
  - path: gs://b/a.csv
    connect:
      key_file: /DIR/gcs.json
    format: csv
    delimiter: ','
    header: false
    trim: false
    vertices:
      - tag: Person
        namespace: ""
        key: 0
        duplicates: last
        delete: "true"
        keep_edges: true
  - path: ftp://files:21/a.csv
    connect:
      user: u
      password: ${FTP_PASSWORD}
    format: csv
    delimiter: ','
    header: false
    trim: false
    vertices:
      - tag: Person
        namespace: ""
        key: 0
        duplicates: last
        delete: "true"
        keep_edges: true
  - path: ftp://[::1]:21/~/a.csv
    connect:
      user: u
      password: ${FTP_PASSWORD_2}
    format: csv
    delimiter: ','
    header: false
    trim: false
    vertices:
      - tag: Person
        namespace: ""
        key: 0
        duplicates: last
        delete: "true"
        keep_edges: true
  - path: sftp://files:22/a.csv
    connect:
      user: u
      password: ${SFTP_PASSWORD}
      key_file: /DIR/id
      key: ${SFTP_KEY}
      passphrase: ${SFTP_PASSPHRASE}
      accept_unknown_host: true # set host_key instead, to be sure of the server
    format: csv
    delimiter: ','
    header: false
    trim: false
    vertices:
      - tag: Person
        namespace: ""
        key: 0
        duplicates: last
        delete: "true"
        keep_edges: true
  - path: hdfs://nn1:8020,nn2:8020/events/*.csv
    connect:
      user: u
      password: ${HDFS_PASSWORD}
      kerberos:
        service: nn/_HOST
        config: /DIR/krb5.conf
        keytab: /DIR/u.keytab
        cache: /tmp/ccache
        protection: privacy
        disable_fast: true
    format: csv
    delimiter: ','
    header: false
    trim: false
    vertices:
      - tag: Person
        namespace: ""
        key: 0
        duplicates: last
        delete: "true"
        keep_edges: true
