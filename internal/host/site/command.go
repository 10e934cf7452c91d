package site

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/belay/belay/internal/host/sandbox"
	"github.com/belay/belay/internal/host/workspace"
)

// Attachment lets a command in a site call back into belay.
type Attachment struct {
	// Socket is a Unix socket on the host. The command finds it at $BELAY_SOCKET, and belay on its PATH.
	Socket string
}

// Command is something to run in a site, in the folder where the user stood.
type Command struct {
	// Shell is a line for sh. Argv, a program and its arguments, is used when it is empty.
	Shell string
	Argv  []string
	// Text is a part of Argv that the user did not write, such as a prompt. Paths in it mean nothing to the site.
	Text string
	// Env adds NAME=value pairs, and Unset names variables that must not be inherited.
	Env, Unset []string
	Stdin      io.Reader
	// Stdout and Stderr get the output with secrets redacted. Give both the same writer to keep its order.
	Stdout, Stderr io.Writer
	// Timeout bounds the command and its services. At zero, only the context does.
	Timeout time.Duration
	// Agent gives the command the host's network.
	Agent bool
	// Download does the same in the site of an Install, and nothing elsewhere.
	Download bool
	// Readable, Writable and ReadOnly name paths of the host for this command
	// alone, even hidden ones: an agent's program, its login, and the settings
	// inside that which it must not change.
	Readable, Writable, ReadOnly []string
	// Hidden names paths inside those that the command must not read. Landlock cannot hide them.
	Hidden []string
	// Services starts the Group's services first. They end with the command.
	Services bool
	Attach   Attachment
	// Trusted marks a run of the base itself, whose builds may warm the caches of
	// every site, workers' too. Never set it while a holdout lies in the site.
	Trusted bool
}

func (c Command) isText(word string) bool { return c.Text != "" && strings.Contains(word, c.Text) }

// Result is how a command ended.
type Result struct {
	// Exit is a shell's code: 127 for a missing program, 128+n for signal n, and 124 after a timeout.
	Exit     int
	TimedOut bool
	Duration time.Duration
}

// Run runs a command and then ends all that it started. A command that fails
// or times out is no error. A context that ends is one, as is a *ServiceError.
func (s *Site) Run(ctx context.Context, c Command) (Result, error) {
	s.tainted = s.tainted || !c.Trusted
	p, err := s.process(c)
	if err != nil {
		return Result{}, err
	}

	secrets := slices.Concat(s.group.env.secrets, likelyKeys(secretsIn(c.Env...)))
	flush := s.redactOutput(ctx, &p, c, secrets)
	var services *serviceRun
	if c.Services && len(s.group.options.Services) > 0 {
		services, err = s.withServices(ctx, &p)
		if err != nil {
			return Result{}, err
		}
		defer services.close()
	}

	bounded := ctx
	if c.Timeout > 0 {
		var cancel context.CancelFunc
		bounded, cancel = context.WithTimeout(ctx, c.Timeout)
		defer cancel()
	}

	start := time.Now()
	exit, err := s.group.sandbox.Run(bounded, p)
	result := Result{Exit: exit, Duration: time.Since(start)}
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		result.Exit, result.TimedOut = 124, true
		err = nil
	}

	flushErr := flush()
	if err == nil {
		err = flushErr
	}

	if err == nil && services != nil {
		err = services.fault(secrets)
	}

	if err == nil && !s.tainted && !result.TimedOut {
		s.shareCaches(ctx)
	}

	return result, err
}

// redactOutput sends the process's output to the command's writers through redactors, which the caller must flush.
func (s *Site) redactOutput(ctx context.Context, p *sandbox.Process, c Command, secrets []string) (flush func() error) {
	stdout, stderr := s.redactor(ctx, c.Stdout, secrets), s.redactor(ctx, c.Stderr, secrets)
	if c.Stdout == c.Stderr {
		stderr = stdout
	}

	if c.Stdout != nil {
		p.Stdout = stdout
	}

	if c.Stderr != nil {
		p.Stderr = stderr
	}

	return func() error { return errors.Join(stdout.flush(), stderr.flush()) }
}

func (s *Site) process(c Command) (sandbox.Process, error) {
	g := s.group
	p := sandbox.Process{
		Argv:      slices.Clone(c.Argv),
		Stdin:     c.Stdin,
		Dir:       filepath.Join(s.Root(), g.repo.Subdir),
		Network:   !s.isolated && (g.options.Network || c.Agent || s.forSetup),
		NoPorts:   s.isolated,
		Inherited: slices.Concat(g.env.inherited, s.extraEnv),
		Slot:      s.dir,
		Scratch:   s.Scratch(),
		Objects:   resolve(s.slot.Objects),
	}

	if c.Shell != "" || len(c.Argv) == 0 {
		p.Argv = []string{"/bin/sh", "-c", c.Shell}
	}

	fromFile := g.env.file
	if s.installation != nil {
		p.Network, p.NoPorts, fromFile = c.Download || g.options.Network, !c.Download, nil
	} else if p.Network {
		p.Inherited = slices.Concat(p.Inherited, g.env.proxies)
	}

	if s.forSetup || s.installation != nil {
		p.Inherited = without(p.Inherited, "GOPATH") // Go records checksums there, so it must lie in the site's home
	}

	s.restoreWorkingFolder()
	if g.sandbox.Backend != sandbox.Wrapper { // a wrapper brings its own home, tools and caches
		if err := s.confine(&p, c); err != nil {
			return p, err
		}
	}

	p.Env = append(p.Env, s.installerEnv(p.Network)...)

	// Paths into the user's checkout must lead to the site's tree instead.
	paths := newPathRewriter(map[string]string{g.root: s.Root()}, g.home)
	p.Env = paths.rewriteAll(slices.Concat(p.Env, without(fromFile, c.Unset...), c.Env))
	p.Inherited = paths.rewriteAll(without(p.Inherited, c.Unset...))
	for i, word := range p.Argv {
		if !c.isText(word) {
			p.Argv[i] = paths.rewrite(word)
		}
	}

	return p, s.attach(&p, c.Attach)
}

// restoreWorkingFolder recreates the working folder, in case an earlier command removed it or made it unreadable.
func (s *Site) restoreWorkingFolder() {
	_ = os.Chmod(s.dir, 0o755)
	slot, err := os.OpenRoot(s.dir)
	if err != nil {
		return
	}
	defer slot.Close()

	dir := ""
	for name := range strings.SplitSeq(s.group.repo.Subdir, "/") {
		dir = filepath.Join(".", dir, name)
		info, err := slot.Lstat(dir)
		if err == nil && !info.IsDir() {
			_ = slot.Remove(dir)
		}
		_ = slot.Mkdir(dir, 0o755)
		_ = slot.Chmod(dir, 0o755)
	}
}

// confine fills in what the process may touch, and the variables that lead its tools there.
func (s *Site) confine(p *sandbox.Process, c Command) error {
	g := s.group
	v := g.view.clone()
	words := slices.DeleteFunc(slices.Clone(p.Argv), c.isText)

	// A model may have written any other command, so the paths that it mentions stay hidden.
	if c.Agent || (s.role == workspace.Checker && !g.options.Config.Sealed) {
		v.showMentioned(g.machine.home, words...)
	}

	if c.Agent {
		v.showNamed(slices.Concat(words, c.Env)...)
	}

	for _, d := range s.deps {
		v.showNamed(d.needs...)
	}

	p.Env = []string{"HOME=" + s.home(), "TMPDIR=/tmp"}
	if !g.sandbox.Has(sandbox.SamePath) {
		if err := os.Symlink(s.path("tmp"), s.shortTmp()); err != nil && !errors.Is(err, os.ErrExist) {
			return err
		}

		// Java ignores both variables.
		java := strings.TrimSpace(g.machine.vars["JAVA_TOOL_OPTIONS"] + ` "-Duser.home=` + s.home() +
			`" "-Djava.io.tmpdir=` + s.shortTmp() + `"`)
		p.Env = []string{"HOME=" + s.home(), "TMPDIR=" + s.shortTmp(), "JAVA_TOOL_OPTIONS=" + java}
	}
	p.Env = append(p.Env, s.pythonPath()...)

	p.Grants = s.grants(v)
	if err := errors.Join(s.caches(v, p), s.overlayDependencies(p)); err != nil {
		return err
	}

	readable := g.machine.expand(g.options.Config.Read...)
	if s.installation != nil {
		// A folder may be a toolchain. A single file, or a path that is normally hidden, is there for its keys.
		readable = slices.DeleteFunc(readable, func(path string) bool {
			return !isDir(resolve(path)) || v.hides(resolve(path))
		})
		p.Grants = append(p.Grants, g.hideEnvFile()...)
	}

	p.Grants = slices.Concat(p.Grants,
		v.grant(sandbox.Read, slices.Concat(readable, c.Readable, s.extraPaths)...),
		v.grant(sandbox.Write, c.Writable...), v.grant(sandbox.Read, c.ReadOnly...),
		v.grant(sandbox.Hide, c.Hidden...))
	s.link(v)
	return nil
}

// attach lets the process run belay and reach the socket.
func (s *Site) attach(p *sandbox.Process, a Attachment) error {
	if a.Socket == "" || s.group.sandbox.Backend == sandbox.Wrapper {
		return nil
	}

	belay, err := s.ownProgram(p)
	if err != nil {
		return err
	}

	path := "/usr/bin:/bin"
	for _, pair := range slices.Concat(p.Inherited, p.Env) {
		value, ok := strings.CutPrefix(pair, "PATH=")
		if ok {
			path = value
		}
	}

	socket := resolve(a.Socket)
	p.Env = append(p.Env, "BELAY_SOCKET="+socket, "PATH="+filepath.Dir(belay)+":"+path)
	p.Grants = append(p.Grants, sandbox.Grant{Path: socket, Access: sandbox.Write})
	return nil
}

// ownProgram lets the process run this executable, through a link named belay, and returns the link.
func (s *Site) ownProgram(p *sandbox.Process) (string, error) {
	program, err := os.Executable()
	if err != nil {
		return "", err
	}

	link := s.path("bin", "belay")
	if err := os.Symlink(resolve(program), link); err != nil && !errors.Is(err, os.ErrExist) {
		return "", err
	}

	grant := sandbox.Grant{Path: resolve(program), Access: sandbox.Read}
	p.Grants = append(p.Grants, grant, sandbox.Grant{Path: s.path("bin"), Access: sandbox.Read})
	return link, nil
}
