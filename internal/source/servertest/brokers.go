package servertest

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Broker is a running broker. Port is open to all, and SecurePort speaks TLS.
type Broker struct {
	*Server
	Port, SecurePort string
	Certificate      Certificate
}

func newBroker(t T) Broker {
	return Broker{Server: &Server{Dir: t.TempDir()}, Port: Port(t), SecurePort: Port(t), Certificate: NewCertificate(t)}
}

const kafkaProperties = `
process.roles=broker,controller
node.id=1
controller.quorum.voters=1@127.0.0.1:%[3]s
controller.listener.names=CONTROLLER
listeners=PLAINTEXT://127.0.0.1:%[1]s,SASL_SSL://127.0.0.1:%[2]s,CONTROLLER://127.0.0.1:%[3]s,SSL://127.0.0.1:%[5]s
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT,SSL:SSL
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER
listener.name.sasl_ssl.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required user_simple="secret";
listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
listener.name.sasl_ssl.oauthbearer.sasl.jaas.config=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker";
listener.name.ssl.ssl.client.auth=required
ssl.truststore.type=PEM
ssl.truststore.location=%[6]s
ssl.keystore.type=PEM
ssl.keystore.location=%[4]s
log.dirs=data
log.cleaner.enable=false
log.index.size.max.bytes=65536
auto.create.topics.enable=false
group.initial.rebalance.delay.ms=0
offsets.topic.num.partitions=1
offsets.topic.replication.factor=1
transaction.state.log.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
`

// Kafka is a Kafka broker. Its secure port takes unsigned tokens, and knows the users
// simple (PLAIN), salted (SCRAM-SHA-256) and strong (SCRAM-SHA-512) by the password
// secret.
type Kafka struct {
	Broker
	// MutualPort asks for the certificate.
	MutualPort string
}

// StartKafka starts one.
func StartKafka(t T) Kafka {
	java, k := Java(t, "kafka"), Kafka{newBroker(t), Port(t)}
	config := WriteFile(t, filepath.Join(k.Dir, "server.properties"), fmt.Sprintf(kafkaProperties,
		k.Port, k.SecurePort, Port(t), k.Certificate.Both, k.MutualPort, k.Certificate.Cert))
	k.Command = slices.Concat(java, []string{"kafka.Kafka", config})
	k.Ready = func(ctx context.Context) error {
		return errors.Join(Listening(k.Port)(ctx), Listening(k.SecurePort)(ctx), Listening(k.MutualPort)(ctx))
	}
	k.Run(t, slices.Concat(java, []string{
		"kafka.tools.StorageTool", "format", "-t", "idemgraphTestCluster0A", "-c", config,
		"--add-scram", "SCRAM-SHA-256=[name=salted,password=secret]", "--add-scram", "SCRAM-SHA-512=[name=strong,password=secret]",
	})...)
	k.Start(t)
	return k
}

// Those who give no credentials get in, and those who give some have them checked.
const pulsarConfiguration = `
clusterName=standalone
bindAddress=127.0.0.1
advertisedAddress=127.0.0.1
listeningInterface=lo
allowLoopback=true
brokerServicePort=%s
brokerServicePortTls=%s
webServicePort=%s
tlsCertificateFilePath=%s
tlsKeyFilePath=%s
authenticationEnabled=true
authenticationProviders=org.apache.pulsar.broker.authentication.AuthenticationProviderToken,\
	org.apache.pulsar.broker.authentication.AuthenticationProviderBasic,\
	org.apache.pulsar.broker.authentication.AuthenticationProviderTls
basicAuthConf=data:;base64,%[7]s
tlsTrustCertsFilePath=%[4]s
tokenSecretKey=data:;base64,%[6]s
anonymousUserRole=anyone
managedLedgerDefaultEnsembleSize=1
managedLedgerDefaultWriteQuorum=1
managedLedgerDefaultAckQuorum=1
managedLedgerCacheSizeMB=16
defaultRetentionTimeInMinutes=60
defaultRetentionSizeInMB=-1
allowAutoTopicCreation=false
loadBalancerEnabled=false
systemTopicEnabled=false
topicLevelPoliciesEnabled=false
journalSyncData=false
diskUsageThreshold=0.999
diskUsageWarnThreshold=0.998
`

// pulsarUsers has reader, with the password secret.
const pulsarUsers = "reader:$apr1$test$T1Gc1ue2gq1OuBuMVnM7s0"

// PulsarSigningKey signs the tokens that Pulsar accepts.
const PulsarSigningKey = "a key that is only for this test"

// Pulsar is a standalone Pulsar.
type Pulsar struct {
	Broker
	webPort string
}

// StartPulsar starts one.
func StartPulsar(t T) Pulsar {
	java, p := Java(t, "pulsar"), Pulsar{newBroker(t), Port(t)}
	encode := base64.StdEncoding.EncodeToString
	config := WriteFile(t, filepath.Join(p.Dir, "standalone.conf"), fmt.Sprintf(pulsarConfiguration,
		p.Port, p.SecurePort, p.webPort, p.Certificate.Cert, p.Certificate.Key, encode([]byte(PulsarSigningKey)), encode([]byte(pulsarUsers))))
	for _, opened := range strings.Fields("java.io java.lang java.net java.nio java.util.zip sun.net sun.nio.ch jdk.internal.misc") {
		java = append(java, "--add-opens=java.base/"+opened+"=ALL-UNNAMED")
	}
	p.Command = slices.Concat(java, []string{
		"org.apache.pulsar.PulsarStandaloneStarter", "--config", config, "--no-functions-worker", "--no-stream-storage",
		"--bookkeeper-port", Port(t),
	})
	tries := 0
	p.Ready = func(ctx context.Context) error {
		tries++
		return p.Create(ctx, fmt.Sprint("ready", tries), 1)
	}
	p.Start(t)
	return p
}

// Create makes a topic in public/default.
func (p Pulsar) Create(ctx context.Context, topic string, partitions int) error {
	address, body := "http://127.0.0.1:"+p.webPort+"/admin/v2/persistent/public/default/"+topic, ""
	if partitions > 1 {
		address, body = address+"/partitions", strconv.Itoa(partitions)
	}
	return send(ctx, http.MethodPut, address, "application/json", strings.NewReader(body))
}
