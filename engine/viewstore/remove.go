package viewstore

import (
	"context"
	"errors"
	"path"
	"time"

	"chevron/catalog"
	"chevron/fault"
	"chevron/objectstore"
)

// Drop removes all that is stored of a view.
func (s *Store) Drop(ctx context.Context, name catalog.Name) error {
	view, err := s.current(ctx, name)
	if view == nil {
		return err
	}
	if err := s.removeManifest(ctx, view); err != nil || view.rowsFolder == "" {
		return err
	}
	return s.removeFolder(ctx, view.rowsFolder)
}

func (s *Store) removeManifest(ctx context.Context, view *View) error {
	defer s.changes.Add(1)
	return s.remove(ctx, view.info)
}

func (s *Store) remove(ctx context.Context, object objectstore.Info) error {
	writable, err := s.asWritable()
	if err != nil {
		return err
	}
	return writable.Remove(ctx, object)
}

// Rename gives the rows of a view to another name.
func (s *Store) Rename(ctx context.Context, from, to catalog.Name) error {
	view, err := s.current(ctx, from)
	if view == nil || view.fingerprint == "" {
		return err
	}
	m, err := view.manifest(ctx)
	if err != nil {
		return err
	}
	taken, err := s.current(ctx, to)
	if err != nil {
		return err
	}
	renamed := *m
	renamed.Schema, renamed.View = to.Schema, to.Table
	if err := s.replace(ctx, taken, &renamed); err != nil || manifestPath(from) == manifestPath(to) {
		return err
	}
	return s.removeManifest(ctx, view)
}

func anyName(string) bool { return true }

// removeFiles removes the files of a folder that pass a test.
func (s *Store) removeFiles(ctx context.Context, folder string, isGarbage func(objectstore.Info) bool) error {
	files, err := s.listFolder(ctx, folder, anyName)
	if err != nil {
		return err
	}
	return objectstore.ForEach(ctx, s.objects, len(files), func(ctx context.Context, i int) error {
		if files[i].Folder || !isGarbage(files[i]) {
			return nil
		}
		return s.remove(ctx, files[i])
	})
}

func (s *Store) removeFolder(ctx context.Context, folder string) error {
	if err := s.removeFiles(ctx, folder, func(objectstore.Info) bool { return true }); err != nil {
		return err
	}
	return s.removeIfEmpty(ctx, objectstore.Info{Path: folder, Folder: true})
}

func (s *Store) removeIfEmpty(ctx context.Context, folder objectstore.Info) error {
	if err := s.remove(ctx, folder); fault.CodeOf(err) != fault.Changed {
		return err
	}
	return nil
}

// SweepView removes those files of one view that it has not needed since a time.
func (s *Store) SweepView(ctx context.Context, name catalog.Name, before time.Time) error {
	view, err := s.current(ctx, name)
	if view == nil || view.fingerprint == "" {
		return err
	}
	m, err := view.manifest(ctx)
	if err != nil {
		return err
	}
	isListed := map[string]bool{}
	for _, f := range m.files() {
		isListed[f.Name] = true
	}
	return s.removeFiles(ctx, m.folder(), func(info objectstore.Info) bool {
		name := path.Base(info.Path)
		return !isListed[name] && m.Retired[name].Before(before) && info.Modified < before.UnixMilli()
	})
}

// Sweep removes what has not been needed since a time: retired files, what a killed refresh has left, damaged
// manifests, and the rows of the views for which isGone holds.
func (s *Store) Sweep(ctx context.Context, before time.Time, isGone func(catalog.Name) bool) error {
	// The folders are listed first, so that one which gets its manifest meanwhile is not taken for an orphan.
	folders, err := s.listFolder(ctx, rowsFolder, anyName)
	if err != nil {
		return err
	}
	index := &Index{byPath: s.index.Load().byPath}
	if err := s.list(ctx, index); err != nil {
		return err
	}
	isOld := func(info objectstore.Info) bool { return info.Modified < before.UnixMilli() }
	isUsed := map[string]bool{}
	var errs []error
	for _, view := range index.byPath {
		if isOld(view.info) && (view.fingerprint == "" || isGone(view.Name)) {
			errs = append(errs, s.removeManifest(ctx, view))
		} else if view.fingerprint != "" {
			isUsed[view.rowsFolder] = true
			errs = append(errs, s.SweepView(ctx, view.Name, before))
		}
	}
	for _, folder := range folders {
		if folder.Folder && !isUsed[folder.Path] && isOld(folder) {
			errs = append(errs, s.removeFiles(ctx, folder.Path, isOld), s.removeIfEmpty(ctx, folder))
		}
	}
	return errors.Join(errs...)
}
