# make -C bindings/c install PREFIX=$HOME/.local

PREFIX ?= /usr/local
# `dev` is quicker to build.
PROFILE ?= release
CARGO_TARGET_DIR ?= ../../target
built = $(CARGO_TARGET_DIR)/$(PROFILE:dev=debug)
version = $(shell cargo pkgid | sed 's/.*[\#@]//')

.PHONY: all install
all:
	cargo build --locked --profile $(PROFILE) --package gfxasm-c

install: all
	install -D -m 644 include/gfxasm.h "$(DESTDIR)$(PREFIX)/include/gfxasm.h"
	install -D -m 644 "$(built)/libgfxasm.a" "$(DESTDIR)$(PREFIX)/lib/libgfxasm.a"
	install -D -m 755 "$(built)/libgfxasm.so" "$(DESTDIR)$(PREFIX)/lib/libgfxasm.so.0"
	ln -sf libgfxasm.so.0 "$(DESTDIR)$(PREFIX)/lib/libgfxasm.so"
	install -d "$(DESTDIR)$(PREFIX)/lib/pkgconfig"
	sed -e 's|@PREFIX@|$(PREFIX)|' -e 's|@VERSION@|$(version)|' gfxasm.pc.in > "$(DESTDIR)$(PREFIX)/lib/pkgconfig/gfxasm.pc"
