package s3

import (
	"cmp"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"gopkg.in/ini.v1"
)

const defaultRegion = "us-east-1"

// A hostConfig says where the store is, as seen from this host.
type hostConfig struct {
	endpoint *url.URL
	region   string
}

// readHostConfig reads the variables and the profile that AWS's own tools read.
func readHostConfig() (hostConfig, error) {
	profile, err := readProfile()
	if err != nil {
		return hostConfig{}, refusal("%v", err)
	}
	region := cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"), profile["region"], defaultRegion)
	address := cmp.Or(os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), profile["endpoint_url"],
		"https://s3.amazonaws.com") // for which minio-go puts the region's own host
	endpoint, err := url.Parse(address)
	isBare := err == nil && strings.TrimSuffix(address, "/") == endpoint.Scheme+"://"+endpoint.Host
	if !isBare || endpoint.Host == "" || endpoint.Scheme != "http" && endpoint.Scheme != "https" {
		// The value is not shown, since it may hold a password.
		return hostConfig{}, refusal("AWS_ENDPOINT_URL must be http://HOST[:PORT] or https://HOST[:PORT], and no more")
	}
	return hostConfig{endpoint: endpoint, region: region}, nil
}

func namedProfile() string { return cmp.Or(os.Getenv("AWS_PROFILE"), os.Getenv("AWS_DEFAULT_PROFILE")) }

func profileName() string { return cmp.Or(namedProfile(), "default") }

// awsFilePath returns the file that a variable names, or else the one in ~/.aws.
func awsFilePath(variable, name string) string {
	home, _ := os.UserHomeDir() // Without one there is no such file.
	return cmp.Or(os.Getenv(variable), filepath.Join(home, ".aws", name))
}

// readAWSFile takes a missing file for one with no sections.
func readAWSFile(path string) (*ini.File, error) {
	file, err := ini.LoadSources(ini.LoadOptions{AllowNestedValues: true, Loose: true}, path)
	if err != nil {
		// The parser's error is not shown, since it quotes a line that may hold a key.
		return nil, fmt.Errorf("%s cannot be read, or is malformed", path)
	}
	return file, nil
}

// readProfile returns the profile's entries in AWS's config file. Those of a named
// section of services are among them, as far as they concern S3.
func readProfile() (map[string]string, error) {
	file, err := readAWSFile(awsFilePath("AWS_CONFIG_FILE", "config"))
	if err != nil {
		return nil, err
	}
	section := "profile " + profileName()
	if profileName() == "default" && !file.HasSection(section) {
		section = "default"
	}
	entries := file.Section(section).KeysHash()
	for _, line := range file.Section("services " + entries["services"]).Key("s3").NestedValues() {
		name, value, _ := strings.Cut(line, "=")
		entries[strings.TrimSpace(name)] = strings.TrimSpace(value)
	}
	return entries, nil
}
