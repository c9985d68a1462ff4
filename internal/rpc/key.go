package rpc

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"os"
	"time"

	"github.com/mrmini/mrmini/internal/base/durable"
)

// peerName is the one name that every holder of a key goes by.
const peerName = "mrmini"

// A Key is a cluster's self-signed certificate with its private key. Both ends
// of a connection present it, and trust nothing else.
type Key struct {
	tls *tls.Config
}

// CreateKey writes a new key file that only its owner can read.
func CreateKey(path string) error {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	if err != nil {
		return err
	}
	// The validity is unlimited so that a host's wrong clock cannot lock it out.
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: peerName},
		DNSNames:    []string{peerName},
		NotBefore:   time.Unix(0, 0),
		NotAfter:    time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		return err
	}
	secret, err := x509.MarshalPKCS8PrivateKey(private)
	if err != nil {
		return err
	}
	return durable.WriteFile(path, append(
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: secret})...))
}

// LoadKey reads a file that CreateKey wrote.
func LoadKey(path string) (*Key, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("read the cluster's key: %w", err)
	}
	pair, err := tls.X509KeyPair(data, data)
	if err != nil {
		return nil, fmt.Errorf("%s is not a cluster key: %w", path, err)
	}
	trusted := x509.NewCertPool()
	trusted.AddCert(pair.Leaf)
	return &Key{&tls.Config{
		Certificates: []tls.Certificate{pair},
		RootCAs:      trusted,
		ClientCAs:    trusted,
		ClientAuth:   tls.RequireAndVerifyClientCert,
		ServerName:   peerName,
		MinVersion:   tls.VersionTLS13,
		NextProtos:   []string{protocolName, "h2"},
	}}, nil
}
