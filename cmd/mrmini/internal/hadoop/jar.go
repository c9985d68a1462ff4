package hadoop

import (
	"archive/zip"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/mrmini/mrmini/internal/config"
)

// Version is the release of Hadoop whose ways the hadoop command follows.
const Version = "3.4.2"

// userVariable names the user in place of the system's account, as in Hadoop.
const userVariable = "HADOOP_USER_NAME"

func userName() string { return cmp.Or(os.Getenv(userVariable), newScope(nil)["user.name"], "mrmini") }

// Home returns the directory of the store in which relative paths start.
func Home() string { return "/user/" + userName() }

// TranslateJar is Translate for what follows "hadoop jar".
func TranslateJar(args []string) (*Request, error) {
	if len(args) == 0 {
		return nil, errors.New("give a jar and its arguments: hadoop jar hadoop-streaming.jar -input PATH -output DIR")
	}
	jar, args := args[0], args[1:]
	if !isStreamingJar(jar) {
		return nil, fmt.Errorf("cannot run %s: mrmini runs no Java, and stands in only for the streaming jar", jar)
	}
	if len(args) > 0 && (args[0] == "streamjob" || strings.HasPrefix(args[0], "org.apache.hadoop.streaming.")) {
		args = args[1:]
	}
	request, err := (&translation{fileSystem: hdfsRoot, home: Home()}).translate(args)
	if err != nil || request.Help {
		return request, err
	}
	if !config.HadoopTasks.IsSet(request.Job.Settings) {
		request.Job.Settings[config.HadoopTasks.Name] = "true"
	}
	request.Job.Env = append([]string{userVariable + "=" + userName()}, request.Job.Env...)
	return request, nil
}

// isStreamingJar goes by the name, so that the jar need not exist, or else by the content.
func isStreamingJar(path string) bool {
	if strings.Contains(strings.ToLower(filepath.Base(path)), "streaming") {
		return true
	}
	jar, err := zip.OpenReader(path)
	if err != nil {
		return false
	}
	defer jar.Close()
	_, err = fs.Stat(jar, "org/apache/hadoop/streaming/StreamJob.class")
	return err == nil
}

// An FsRequest is what follows "hadoop fs".
type FsRequest struct {
	Settings config.Settings
	// FileSystem is the URI of the store that bare paths are in, or empty if they are local.
	FileSystem string
	Command    []string
}

// TranslateFs reads the generic options, which come before the command.
func TranslateFs(args []string) (*FsRequest, error) {
	end := 0
	for end < len(args) && (args[end] == "-fs" || args[end] == "-conf" || strings.HasPrefix(args[end], "-D")) {
		if _, attached := splitOption(args[end]); attached == nil {
			end++
		}
		end = min(end+1, len(args))
	}
	given, err := parseOptions(args[:end])
	if err != nil {
		return nil, err
	}
	t := &translation{given: given, fileSystem: hdfsRoot}
	t.Job.Settings = config.Settings{}
	if err := t.readSettings(); err != nil {
		return nil, err
	}
	request := &FsRequest{Settings: t.Job.Settings, Command: args[end:]}
	if t.defaultsToStore() {
		request.FileSystem = t.fileSystem
	}
	return request, nil
}
