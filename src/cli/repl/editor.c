/* Reads lines for the REPL's Lua: with editing, history and completion on a terminal, and otherwise
 * plainly. Whole pasted lines bypass libedit, which would redraw the line for each character. */
#include "cli/interrupt.h"
#include "cli/repl/keyboard.h"
#include "cli/repl/natives.h"
#include "os/console.h"
#include "os/library.h"

#include <histedit.h>
#include <wctype.h>

#define CLEAR_BELOW "\033[J"
#define MARK_PASTES "\033[?2004h"
#define UNMARK_PASTES "\033[?2004l"
#define REPLACEMENT_CHARACTER 0xFFFD

enum { HISTORY_SIZE = 2000, REDRAW_CHECK_MILLISECONDS = 50 };

static const char *const key_bindings[][2] = {
    { "^I", "gpulua-complete" },         { "^R", "em-inc-search-prev" },
    { "^W", "ed-delete-prev-word" },     { "^U", "vi-kill-line-prev" },
    { "\\e[1~", "ed-move-to-beg" },      { "\\e[4~", "ed-move-to-end" },
    { "\\e[1;5D", "ed-prev-word" },      { "\\e[1;5C", "em-next-word" },
    { "\\e[3~", "ed-delete-next-char" },
};

/* libedit is loaded only for a REPL on a terminal, so that scripts start sooner and can run where
 * it is not installed. */
#define LIBEDIT_FUNCTIONS(X) \
    X(el_init)               \
    X(el_end)                \
    X(el_gets)               \
    X(el_set)                \
    X(el_wset)               \
    X(el_source)             \
    X(el_resize)             \
    X(el_line)               \
    X(el_insertstr)          \
    X(history_init)          \
    X(history_end)           \
    X(history)

#define AS_POINTER(name) __typeof__(name) *(name);
#define AS_ENTRY(name) { #name, offsetof(__typeof__(libedit), name) },

static struct {
    LIBEDIT_FUNCTIONS(AS_POINTER)
} libedit;

/* There is one standard input, and so one editor. */
static struct {
    EditLine *edit; /* NULL while editing is off */
    History *history;
    Keyboard keyboard;
    lua_State *L; /* this and the rest belong to the latest call of read_line */
    const char *prompt;
    Writer line;
} editor;

static const char *get_prompt(EditLine *edit)
{
    (void)edit;
    return editor.prompt;
}

static void take_terminal(EditLine *edit, bool is_taken)
{
    libedit.el_set(edit, EL_PREP_TERM, (int)is_taken);
    fputs(is_taken ? MARK_PASTES : UNMARK_PASTES, stdout);
    fflush(stdout);
}

/* Sets the terminal up again first, because the shell has used it if the process was stopped. */
static void redraw(EditLine *edit)
{
    take_terminal(edit, false);
    take_terminal(edit, true);
    libedit.el_resize(edit);
    fputs("\r" CLEAR_BELOW, stdout);
    libedit.el_set(edit, EL_REFRESH);
}

/* libedit's source of keys. Returning 0 makes el_gets return. */
static int get_key(EditLine *edit, wchar_t *key)
{
    while (!interrupt_requested && !keyboard_rest(&editor.keyboard).size &&
           !os_console_has_input(REDRAW_CHECK_MILLISECONDS))
        if (os_console_needs_redrawing())
            redraw(edit);
    if (!keyboard_fill(&editor.keyboard) || keyboard_has_bulk(&editor.keyboard))
        return 0;
    wint_t character = keyboard_take_character(&editor.keyboard);
    bool is_junk = character == WEOF ||
                   (editor.keyboard.is_pasted && character != '\t' && iswcntrl(character));
    *key = is_junk ? REPLACEMENT_CHARACTER : (wchar_t)character;
    return 1;
}

/* Calls the completer in argument 1, and acts on its results. Returns the listing, or nil. */
static int l_complete(lua_State *L)
{
    const LineInfo *line = libedit.el_line(editor.edit);
    lua_pushlstring(L, line->buffer, (size_t)(line->cursor - line->buffer));
    lua_call(L, 1, 2);
    const char *insertion = lua_tostring(L, 1), *listing = lua_tostring(L, 2);
    libedit.el_insertstr(editor.edit, insertion);
    if (listing)
        printf("\n" CLEAR_BELOW "%s", listing);
    return 1;
}

/* This uses lua_pcall, because an error must not jump over libedit's frames. */
static unsigned char on_tab(EditLine *edit, wint_t key)
{
    (void)key;
    if (editor.keyboard.is_pasted) {
        libedit.el_insertstr(edit, "\t");
        return CC_REFRESH;
    }
    lua_State *L = editor.L;
    lua_settop(L, 2); /* read_line's arguments: the prompt and the completer */
    lua_pushcfunction(L, l_complete);
    lua_pushvalue(L, 2);
    return lua_pcall(L, 1, 1, 0) == LUA_OK && lua_toboolean(L, -1) ? CC_REDISPLAY : CC_REFRESH;
}

static bool start_editing(Error *err)
{
    static const OsEntryPoint entries[] = { LIBEDIT_FUNCTIONS(AS_ENTRY) };
    /* The first name is Debian's; other systems use the second. */
    if (!os_library_load("libedit.so.2", entries, COUNT_OF(entries), &libedit, err) &&
        !os_library_load("libedit.so.0", entries, COUNT_OF(entries), &libedit, err))
        return false;
    os_console_use_utf8();
    editor.history = libedit.history_init();
    EditLine *edit = editor.history ? libedit.el_init("gpulua", stdin, stdout, stderr) : NULL;
    if (!edit)
        return FAIL_NO_MEMORY(err);
    editor.edit = edit;
    HistEvent event;
    libedit.history(editor.history, &event, H_SETSIZE, HISTORY_SIZE);
    libedit.el_set(edit, EL_HIST, libedit.history, editor.history);
    libedit.el_set(edit, EL_PROMPT, get_prompt);
    libedit.el_set(edit, EL_GETCFN, get_key);
    libedit.el_set(edit, EL_EDITOR, "emacs");
    /* el_set would leak copies of the two strings. */
    libedit.el_wset(edit, EL_ADDFN, L"gpulua-complete", L"Complete a name", on_tab);
    for (size_t i = 0; i < COUNT_OF(key_bindings); i++)
        libedit.el_set(edit, EL_BIND, key_bindings[i][0], key_bindings[i][1], NULL);
    libedit.el_source(edit, NULL);
    return true;
}

static int l_start_editing(lua_State *L)
{
    Error err;
    return push_outcome(L, start_editing(&err), &err);
}

void editor_close(void)
{
    if (editor.edit)
        libedit.el_end(editor.edit);
    if (editor.history)
        libedit.history_end(editor.history);
    keyboard_clear(&editor.keyboard);
    writer_free(&editor.line);
}

static void read_bulk(void)
{
    Bytes bulk = keyboard_take_bulk(&editor.keyboard);
    fputs(editor.prompt, stdout);
    for (size_t i = 0; i < bulk.size; i++) {
        unsigned char byte = (unsigned char)bulk.data[i];
        putchar(byte < ' ' && byte != '\t' && byte != '\n' ? '?' : byte);
    }
    writer_add(&editor.line, bulk);
}

/* A paste has interrupted the editing. The text before the cursor starts the line, and the text
 * after the cursor is queued behind the paste. */
static void keep_edited_text(void)
{
    const LineInfo *line = libedit.el_line(editor.edit);
    writer_add(&editor.line, bytes_between(line->buffer, line->cursor));
    if (line->cursor == line->lastchar)
        return;
    writer_add(&editor.keyboard.burst, bytes_between(line->cursor, line->lastchar));
    fputs(CLEAR_BELOW, stdout);
}

static bool read_edited(void)
{
    int count;
    os_console_needs_redrawing(); /* forgets resizes from before this line */
    libedit.el_resize(editor.edit);
    take_terminal(editor.edit, true);
    const char *text = libedit.el_gets(editor.edit, &count);
    take_terminal(editor.edit, false);
    bool was_cut_short = !text && keyboard_has_bulk(&editor.keyboard);
    if (text)
        writer_add(&editor.line, bytes_of(text));
    else if (was_cut_short)
        keep_edited_text();
    return (text || was_cut_short) && !interrupt_requested;
}

static bool has_whole_line(void)
{
    Bytes line = writer_bytes(&editor.line);
    return line.size && bytes_end(line)[-1] == '\n';
}

static bool read_from_terminal(void)
{
    for (; !has_whole_line() && !editor.line.failed; editor.prompt = "") {
        if (keyboard_has_bulk(&editor.keyboard))
            read_bulk();
        else if (!read_edited())
            return false;
    }
    return true;
}

static bool read_plainly(void)
{
    fputs(editor.prompt, stdout);
    fflush(stdout);
    for (int byte; !has_whole_line() && (byte = keyboard_read_byte()) != EOF;)
        writer_add(&editor.line, (Bytes){ &(char){ (char)byte }, 1 });
    return editor.line.bytes.count;
}

static int l_read_line(lua_State *L)
{
    editor.L = L;
    editor.prompt = luaL_checkstring(L, 1);
    writer_free(&editor.line);
    bool ok = editor.edit ? read_from_terminal() : read_plainly();
    fflush(stdout);
    if (!ok || interrupt_requested || editor.line.failed)
        return 0;
    lua_pushlstring(L, writer_text(&editor.line), editor.line.bytes.count - has_whole_line());
    return 1;
}

static int l_has_input(lua_State *L)
{
    lua_pushboolean(L, keyboard_has_bulk(&editor.keyboard) || os_console_has_input(0));
    return 1;
}

static int l_remember(lua_State *L)
{
    HistEvent event;
    libedit.history(editor.history, &event, H_ENTER, luaL_checkstring(L, 1));
    return 0;
}

static int l_take_interrupt(lua_State *L)
{
    bool was_requested = interrupt_clear();
    if (was_requested)
        keyboard_clear(&editor.keyboard);
    lua_pushboolean(L, was_requested);
    return 1;
}

static int l_is_interrupted(lua_State *L)
{
    lua_pushboolean(L, interrupt_requested);
    return 1;
}

const luaL_Reg editor_natives[] = {
    { "start_editing", l_start_editing },
    { "read_line", l_read_line },
    { "has_input", l_has_input },
    { "remember", l_remember },
    { "take_interrupt", l_take_interrupt },
    { "is_interrupted", l_is_interrupted },
    { 0 },
};
