package column

import (
	"slices"
	"sync"

	"chevron/internal/memory"
	"chevron/parquetstore/footer"
)

// Stripe is rows [From, To) of a row group.
type Stripe struct {
	File     *footer.File
	Group    *footer.RowGroup
	From, To int64
	// shared is nil if the stripe is the whole row group.
	shared *shared
}

// A row group is cut if it is much longer than StripeRows, or if that many rows of all its columns would be too large.
const (
	StripeRows  = 128 << 10
	stripeBytes = 128 << 20
	// A stripe has at least minStripeRows, unless that many of a single column would be over longColumnBytes.
	minStripeRows   = 2 << 10
	longColumnBytes = 16 << 20
	// maxLongStripes keeps a footer that claims huge columns from making a stripe of every row.
	maxLongStripes = 1 << 12
)

// AppendStripes appends the stripes of a row group. They share dictionaries and pages, in memory of the account, until
// each is [Stripe.Done]. If maxRows is 0 they depend on nothing but the file, as those that are cached must. Otherwise
// a row group that is cut anyway is cut into stripes of at most that length.
func AppendStripes(
	stripes []Stripe, file *footer.File, group *footer.RowGroup, maxRows int64, account *memory.Account,
) []Stripe {
	// Even a column that takes no room in the file, such as a constant, takes about 4 bytes a row once decoded.
	rowBytes := group.UncompressedSize/group.Rows + 4*int64(len(group.Chunks))
	rows := max(min(StripeRows, stripeBytes/rowBytes), minStripeRows)
	for i := range group.Chunks {
		if valueBytes := group.Chunks[i].UncompressedSize / group.Rows; valueBytes*minStripeRows > longColumnBytes {
			rows = min(rows, max(longColumnBytes/valueBytes, 1+group.Rows/maxLongStripes))
		}
	}
	// A quarter more is not worth a stripe of its own, and text can be read only from the start of its row group.
	if group.Rows <= rows+rows/4 || file.Text != nil {
		return append(stripes, Stripe{File: file, Group: group, To: group.Rows})
	}
	if maxRows > 0 {
		rows = min(rows, max(maxRows, minStripeRows))
	}
	s := &shared{account: account, stripeRows: rows, done: make([]bool, (group.Rows+rows-1)/rows)}
	for from := int64(0); from < group.Rows; from += rows {
		stripes = append(stripes, Stripe{file, group, from, min(from+rows, group.Rows), s})
	}
	return stripes
}

// Rows returns the number of rows.
func (s *Stripe) Rows() int { return int(s.To - s.From) }

// Unshared returns the stripe as one that decodes nothing for others, so that several readers may have it at once.
// It takes the place of s, which is then done.
func (s *Stripe) Unshared() Stripe {
	s.Done()
	return Stripe{File: s.File, Group: s.Group, From: s.From, To: s.To}
}

// Done says that nothing decoded from the stripe is used any more.
func (s *Stripe) Done() {
	if s.shared != nil {
		s.shared.finish(s.From)
	}
}

// shared holds what several stripes of a row group need, so that one scan decodes it once.
type shared struct {
	account    *memory.Account
	stripeRows int64

	mu    sync.Mutex
	done  []bool // for each stripe
	items map[itemKey]*item
}

// itemKey names a page by its leaf and offset.
type itemKey struct {
	leaf   int
	offset int64
}

// These stand in for the offset of what is not a data page.
const (
	pageListItem   = -1
	dictionaryItem = -2
)

type item struct {
	account *memory.Account
	// users is the part of shared.done for those stripes that may yet need the item.
	users []bool

	once  sync.Once
	value any
	err   error
}

// share returns what load makes of something that belongs to rows [from, to), calling it once for all the stripes.
// The stripe's own account serves if there are no others.
func share[T any](
	stripe *Stripe, own *memory.Account, key itemKey, from, to int64, load func(*memory.Account) (T, error),
) (T, error) {
	s := stripe.shared
	if s == nil {
		return load(own)
	}
	s.mu.Lock()
	// A caller may read a morsel again after it was done, and it then needs the items once more.
	s.done[stripe.From/s.stripeRows] = false
	it := s.items[key]
	if it == nil {
		it = &item{account: s.account.Open("the scan"), users: s.done[from/s.stripeRows : (to-1)/s.stripeRows+1]}
		if s.items == nil {
			s.items = map[itemKey]*item{}
		}
		s.items[key] = it
	}
	s.mu.Unlock()
	it.once.Do(func() { it.value, it.err = load(it.account) })
	value, _ := it.value.(T)
	return value, it.err
}

func (s *shared) finish(from int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.done[from/s.stripeRows] = true
	for key, it := range s.items {
		if !slices.Contains(it.users, false) {
			it.account.Close()
			delete(s.items, key)
		}
	}
}
