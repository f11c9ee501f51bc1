# Page views, summed from logs that overlap. A line counts once, however often it
# is read.
#
#   LOG=morning idemgraph apply job.yaml
#   LOG=evening idemgraph apply job.yaml
name: views
vid: key                          # readable ids; leave this out to hash the keys

sources:
  - path: ${LOG}.csv
    vertices:
      - tag: Page
        key: page
        latest: hour              # only hours after the stored one are added
        props:
          hour: datetime
          views: {type: int, merge: add}
          peak: {type: int, field: views, merge: max}
