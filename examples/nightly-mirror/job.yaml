# A staff directory that is exported whole every night. Whoever is not in the
# export leaves the graph, with their edges.
#
#   NIGHT=monday idemgraph apply job.yaml
#   NIGHT=tuesday idemgraph plan job.yaml
#   NIGHT=tuesday idemgraph apply job.yaml
name: directory
vid: key                          # readable ids; leave this out to hash the keys

sources:
  - path: ${NIGHT}.csv
    mirror: true
    vertices:
      - tag: Person
        key: login
        props: {name: string, office: string}
        links:
          - {type: REPORTS_TO, to: {tag: Person, key: manager}}
