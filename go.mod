module github.com/idemgraph/idemgraph

go 1.26
