package controlplane

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/keyutil"
)

const (
	certFile  = "serving.crt"
	keyFile   = "serving.key"
	tokenFile = "tokens.csv"
)

// credentials are new for each cluster. One key serves TLS and signs service
// account tokens; it is an elliptic one because RSA keys are slow to make.
type credentials struct {
	certificate []byte
	adminToken  string
}

func writeCredentials(dir string) (credentials, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return credentials{}, err
	}
	keyPEM, err := keyutil.MarshalPrivateKeyToPEM(key)
	if err != nil {
		return credentials{}, err
	}
	certificate, err := selfSign(key)
	if err != nil {
		return credentials{}, err
	}
	token := rand.Text()
	return credentials{certificate: certificate, adminToken: token}, errors.Join(
		os.WriteFile(filepath.Join(dir, keyFile), keyPEM, 0o600),
		os.WriteFile(filepath.Join(dir, certFile), certificate, 0o600),
		os.WriteFile(filepath.Join(dir, tokenFile), []byte(token+",admin,admin,system:masters\n"), 0o600),
	)
}

func selfSign(key *ecdsa.PrivateKey) ([]byte, error) {
	template := &x509.Certificate{
		IPAddresses:           []net.IP{net.ParseIP(loopback)},
		NotBefore:             time.Now().Add(-time.Hour),
		NotAfter:              time.Now().AddDate(0, 1, 0),
		KeyUsage:              x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		IsCA:                  true,
		BasicConstraintsValid: true,
	}
	template.Subject.CommonName = "controlplane"
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), nil
}

func (c credentials) config(port int) *rest.Config {
	return &rest.Config{
		Host:            "https://" + address(port),
		BearerToken:     c.adminToken,
		TLSClientConfig: rest.TLSClientConfig{CAData: c.certificate},
		QPS:             -1,
	}
}
