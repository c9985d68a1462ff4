package s3

import (
	"crypto/tls"
	"encoding/xml"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"

	"github.com/minio/minio-go/v7"

	"github.com/mrmini/mrmini/internal/base/errkind"
	"github.com/mrmini/mrmini/internal/mapred/storage/fault"
)

var (
	errReplaced = errors.New("the object has been replaced")
	errBadKey   = errkind.Errorf(fault.ErrRefused, "S3 takes only keys in UTF-8, of up to 1,024 bytes")
	// errStaleKeys is an outage that ends when the source of credentials gives new ones.
	errStaleKeys = fmt.Errorf("%w for want of credentials", fault.ErrUnavailable)
)

// passingCode matches the codes that ask for another try, whatever their status. Each
// service behind a store, such as that of its encryption keys, has its own for throttling.
var passingCode = regexp.MustCompile(`Throttl|SlowDown|TooManyRequests|(Request|Bandwidth)LimitExceeded|` +
	`RequestTimeout|IncompleteBody|BadDigest|ConditionalRequestConflict|OperationAborted`)

const checkEndpoint = "check AWS_ENDPOINT_URL"

// onThisHost names the host, since each has its own credentials and endpoint.
func onThisHost(kind error, format string, args ...any) error {
	host, _ := os.Hostname() // The rest is worth telling without it.
	return errkind.Errorf(kind, "on host %s, %s", host, fmt.Sprintf(format, args...))
}

func refusal(format string, args ...any) error { return onThisHost(fault.ErrRefused, format, args...) }

func (c *Client) unavailable(cause string) error {
	return errkind.Errorf(fault.ErrUnavailable, "S3 at %s %s", c.config.endpoint.Host, c.keys.clean(cause))
}

func (c *Client) refused(cause, advice string) error {
	return refusal("S3 at %s %s; %s", c.config.endpoint.Host, c.keys.clean(cause), advice)
}

func (c *Client) expired(cause string) error {
	return onThisHost(errStaleKeys, "S3 at %s %s; %s", c.config.endpoint.Host, c.keys.clean(cause), c.keys.latest.Load().renewal)
}

// classify gives an error of minio-go its kind. What is not known to last is taken
// for a passing fault, since waiting in vain does less harm than failing a job.
func (c *Client) classify(err error) error {
	if err == nil {
		return nil
	}
	if answer, ok := errors.AsType[minio.ErrorResponse](err); ok {
		return c.classifyAnswer(answer)
	}
	if veto, ok := errors.AsType[vetoError](err); ok {
		return veto
	}
	if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	syntax, notXML := errors.AsType[*xml.SyntaxError](err)
	switch {
	case errors.Is(err, fault.ErrRefused), errors.Is(err, errReplaced), errors.Is(err, fault.ErrUnavailable):
		return err
	case untrusted:
		return c.refused("is not trusted: "+err.Error(),
			checkEndpoint+", or name its CA's certificate in SSL_CERT_FILE")
	case notTLS, errors.Is(err, http.ErrSchemeMismatch):
		return c.refused("does not speak TLS", checkEndpoint)
	case notXML && syntax.Msg != "unexpected EOF", strings.Contains(err.Error(), "malformed HTTP response"):
		return c.refused("does not answer as S3 does", checkEndpoint)
	case errors.Is(err, os.ErrDeadlineExceeded):
		return c.unavailable("is silent")
	case strings.Contains(err.Error(), "Connection closed by foreign host"): // with the request's whole URL
		return c.unavailable("closed the connection")
	}
	return c.unavailable("does not answer: " + err.Error())
}

func (c *Client) classifyAnswer(answer minio.ErrorResponse) error {
	const grant = "grant the access, or set AWS_ACCESS_KEY_ID or AWS_PROFILE to credentials that have it"
	status := answer.StatusCode
	said := fmt.Sprintf("answers %d %s: %s", status, answer.Code, strings.TrimSuffix(answer.Message, "."))
	if strings.Contains(answer.Code, " ") { // The body was no error of S3's, and Code is the status line.
		said = "answers " + answer.Code
	}
	switch answer.Code {
	case "NoSuchKey", "NoSuchUpload":
		return fs.ErrNotExist
	case "PreconditionFailed", "InvalidRange":
		return errReplaced
	case "NoSuchBucket", "InvalidBucketName":
		return c.refused(said, "check the bucket's name and AWS_ENDPOINT_URL")
	case "InvalidAccessKeyId", "SignatureDoesNotMatch":
		// MinIO forgets temporary keys once they have expired.
		if answer.Code == "InvalidAccessKeyId" && c.keys.latest.Load().SessionToken != "" {
			return c.expired(said)
		}
		return c.refused(said, "check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY or AWS_PROFILE, and AWS_ENDPOINT_URL")
	case "ExpiredToken", "ExpiredTokenException", "TokenRefreshRequired", "InvalidToken", "InvalidTokenId":
		return c.expired(said)
	case "UserProjectMissing":
		return c.refused(said, "Google's requester-pays buckets are not supported, so copy the data to one of your own")
	case "RequestTimeTooSkewed":
		return c.refused(said, "set this host's clock")
	case "InvalidPart":
		return c.refused(said, "the store has lost part of an upload, so run the job again")
	case "InvalidObjectState":
		return c.refused(said, "restore the object from its archive first")
	}
	switch {
	case status == http.StatusOK: // A completion that fails late reports that in the body.
		return c.unavailable(said)
	case status == http.StatusTooManyRequests, status == http.StatusRequestTimeout, passingCode.MatchString(answer.Code):
		return c.unavailable(said)
	case status >= 500 && status != http.StatusNotImplemented && status != http.StatusInsufficientStorage:
		return c.unavailable(said)
	case answer.Region != "" && answer.Region != c.config.region:
		return c.refused(said, "set AWS_REGION="+c.keys.clean(answer.Region))
	case answer.Code == "AuthorizationHeaderMalformed", status/100 == 3:
		return c.refused(said, "check AWS_REGION and AWS_ENDPOINT_URL")
	case status == http.StatusForbidden && c.options.Anonymous:
		return c.refused(said,
			"leave out -D mrmini.s3.anonymous=true, and set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	case status == http.StatusForbidden && !c.options.RequesterPays: // AWS's answer is the same for both.
		return c.refused(said, "if it is a requester-pays bucket, give -D mrmini.s3.requester.pays=true; if not, "+grant)
	case status == http.StatusForbidden:
		return c.refused(said, grant)
	case status == http.StatusInsufficientStorage:
		return c.refused(said, "make room in the store")
	}
	return c.refused(said, "check the path and AWS_ENDPOINT_URL")
}
