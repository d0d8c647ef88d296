package diskcache

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"chevron/fault"
	"chevron/internal/memory"
)

// What waits for the disk is bounded, and what is fetched beyond that is not kept. So a slow disk slows no query.
const (
	maxBacklogBytes = 256 << 20
	// backlogShare is the part of the memory limit that it may take.
	backlogShare = 16
	// maxBacklogWrites is for small objects.
	maxBacklogWrites = 1 << 14
)

// fetched is whole blocks of an object, in memory of the cache's account.
type fetched struct {
	object
	blocks window
}

// writer puts what has been fetched into entries, in the background.
type writer struct {
	folder  *folder
	account *memory.Account
	logger  *slog.Logger
	space   space

	backlog      chan fetched
	backlogBytes atomic.Int64
	backlogLimit int64
	// After closing, the goroutine ends with the backlog. After abandon, it drops that in place of writing it.
	closing, ended chan struct{}
	abandon        context.CancelFunc
	// warned is when a failure was last logged.
	warned time.Time
}

func startWriter(f *folder, account *memory.Account, options Options) *writer {
	ctx, abandon := context.WithCancel(context.Background())
	w := &writer{
		folder: f, account: account, logger: options.Logger, space: space{size: options.Size, account: account},
		backlog:      make(chan fetched, maxBacklogWrites),
		backlogLimit: min(maxBacklogBytes, options.Budget.Limit()/backlogShare),
		closing:      make(chan struct{}), ended: make(chan struct{}), abandon: abandon,
	}
	go w.run(ctx)
	return w
}

// offer has some blocks written if there is room in the backlog. Either way it takes over their memory.
func (w *writer) offer(f fetched) {
	if w.backlogBytes.Add(f.blocks.span().size()) > w.backlogLimit {
		w.finish(f)
		return
	}
	select {
	case w.backlog <- f:
	default:
		w.finish(f)
	}
}

func (w *writer) finish(f fetched) {
	memory.Free(w.account, f.blocks.bytes)
	w.backlogBytes.Add(-f.blocks.span().size())
}

// closingGrace is how long closing waits for the backlog. A local disk takes a full one in less.
const closingGrace = 2 * time.Second

func (w *writer) close() {
	defer w.abandon()
	defer time.AfterFunc(closingGrace, w.abandon).Stop()
	close(w.closing)
	<-w.ended
}

func (w *writer) run(ctx context.Context) {
	defer close(w.ended)
	// The size may be less than it was for the last process.
	w.withLock(ctx, func(root *os.Root, usage *os.File) error { return w.space.take(ctx, root, usage, 0) })
	for {
		select {
		case f := <-w.backlog:
			w.write(ctx, f)
			w.finish(f)
		case <-w.closing:
			if len(w.backlog) == 0 {
				return
			}
		}
	}
}

func (w *writer) write(ctx context.Context, f fetched) {
	for part := range f.blocks.span().cutAt(entrySpan) {
		w.withLock(ctx, func(root *os.Root, usage *os.File) error {
			most := onDisk(headerSize + part.size())
			if err := w.space.take(ctx, root, usage, most); err != nil {
				return err
			}
			grown, err := writeEntry(root, f.object, f.blocks.part(part))
			if err != nil {
				// It may have blocks that no slot refers to, or be no file at all.
				_ = root.RemoveAll(f.entryAt(part.from).String())
			}
			return errors.Join(err, w.space.giveBack(usage, most-grown))
		})
	}
}

// withLock changes the folder while no other process does. A failure is only logged.
func (w *writer) withLock(ctx context.Context, change func(root *os.Root, usage *os.File) error) {
	const warnEvery = 10 * time.Minute
	if err := w.tryWithLock(ctx, change); err != nil && ctx.Err() == nil && time.Since(w.warned) > warnEvery {
		w.warned = time.Now()
		w.logger.Warn("cannot write to the disk cache; what it lacks is fetched again",
			"folder", w.folder.dir, "cause", err)
	}
}

func (w *writer) tryWithLock(ctx context.Context, change func(*os.Root, *os.File) error) (err error) {
	defer fault.Recover(&err)
	usage, err := w.openUsage()
	if errors.Is(err, fs.ErrNotExist) { // the folder has been deleted
		if err := w.folder.open(); err != nil {
			return err
		}
		usage, err = w.openUsage()
	}
	if err != nil {
		return err
	}
	defer usage.Close() //nolint:errcheck // what it says is checked when it is read
	if err := lock(ctx, usage); err != nil {
		return err
	}
	return change(w.folder.root.Load(), usage)
}

func (w *writer) openUsage() (*os.File, error) {
	return w.folder.root.Load().OpenFile(usageFile, os.O_RDWR|os.O_CREATE, privateFile)
}

// lock waits until it has a file's exclusive lock. It polls, since a blocked flock cannot be canceled.
func lock(ctx context.Context, file *os.File) error {
	for ctx.Err() == nil {
		err := unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB)
		if !errors.Is(err, unix.EWOULDBLOCK) && !errors.Is(err, unix.EINTR) {
			return err
		}
		time.Sleep(time.Millisecond)
	}
	return ctx.Err()
}
