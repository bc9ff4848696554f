//! A table of any length. Only the rows in view exist, and the worker sorts and filters.

use leptos::html::Div;
use leptos::prelude::*;
use leptos::task::spawn_local;
use web_sys::KeyboardEvent;

use super::{NO_TRACE, Navigator, button, calls, live_answer, remark, selection};
use crate::explore::focus::Focus;
use crate::explore::table::{CellFormat, Table, TableColumn, TablePage, TableQuery, TableRow};
use crate::explore::{Answer, Query};
use crate::text::{count, counted};
use crate::ui::browser;
use crate::ui::workspace::Workspace;

const VISIBLE_ROWS: usize = 13;
/// The height of a row in CSS pixels, which must match the style sheet.
const ROW_HEIGHT: f64 = 30.0;
/// Browsers cap an element's height, so past this a pixel of scrolling stands for more of the table.
const MAX_SCROLL_RANGE: f64 = 8e6;

#[derive(Clone, Copy)]
struct VirtualTable {
    table_query: RwSignal<TableQuery>,
    scroller: NodeRef<Div>,
    /// The position of the first row in view.
    first: RwSignal<usize>,
    /// It is `None` while the selection is a row that this report does not have.
    cursor: RwSignal<Option<usize>>,
    /// How many rows pass the filter and the selection.
    listed: Memo<usize>,
    /// The latest selection that was made in this table, which the cursor is on already.
    picked: StoredValue<Option<Focus>>,
    workspace: Workspace,
    navigator: Navigator,
}

pub fn view(table_query: RwSignal<TableQuery>) -> AnyView {
    let (navigator, table) = (Navigator::get(), table_query.read_untracked().table);
    let (first, cursor) = (RwSignal::new(0), RwSignal::new(Some(0)));
    let rows = live_answer(move || {
        Some(Query::Rows { table_query: table_query.get(), first: first.get(), count: VISIBLE_ROWS })
    });
    let page = Memo::new(move |_| if let Some(Answer::Rows(page)) = rows.get() { page } else { TablePage::default() });
    let listed = Memo::new(move |_| page.read().listed);
    let grid = VirtualTable {
        table_query,
        scroller: NodeRef::new(),
        first,
        cursor,
        listed,
        picked: StoredValue::default(),
        workspace: Workspace::get(),
        navigator,
    };
    let at_cursor =
        live_answer(move || Some(Query::Rows { table_query: table_query.get(), first: cursor.get()?, count: 1 }));
    let chosen =
        Memo::new(move |_| if let Some(Answer::Rows(mut page)) = at_cursor.get() { page.rows.pop() } else { None });
    grid.follow_selection();
    grid.keep_cursor_on_selection();

    let count_text = move || match &*page.read() {
        page if page.listed == page.total => counted(page.total as u64, "row"),
        page => format!("{} of {}", count(page.listed as u64), counted(page.total as u64, "row")),
    };
    let show_all = move || {
        grid.change(|table_query| {
            table_query.focus = None;
            table_query.filter.clear();
        });
        navigator.go(|route| {
            route.focus.take_if(|focus| !table.has_row(focus));
        });
    };
    let words = move || table_query.read().filter.clone();
    let filter = move |event| grid.change(|table_query| table_query.filter = event_target_value(&event));
    let body = move || {
        page.with(|page| (page.first..).zip(&page.rows).map(|(index, row)| grid.row(index, row)).collect::<Vec<_>>())
    };
    view! {
        <div class="toolbar">
            <input type="text" aria-label="Filter rows" placeholder="Filter rows" prop:value=words on:input=filter />
            <span role="status">{count_text}</span>
            {move || (listed.get() < page.read().total).then(|| button("Show all rows", show_all))}
            {selection()}
            {exports(table_query)}
        </div>
        <div
            class="sheet"
            class:wide={table == Table::Operations}
            node_ref=grid.scroller
            tabindex="0"
            role="grid"
            aria-label={if table == Table::Operations { "Operations" } else { "Kernels" }}
            aria-rowcount=move || (listed.get() + 1).to_string()
            on:scroll=move |_| grid.on_scroll()
            on:keydown=move |event| grid.key(&event)
        >
            <div role="rowgroup">
                <div role="row" aria-rowindex="1">
                    {table.columns().iter().map(|&column| grid.heading(column)).collect::<Vec<_>>()}
                </div>
                {body}
            </div>
            <div style=move || format!("height:{}px", grid.scroll_range())></div>
        </div>
        {move || (rows.get() == Some(Answer::Nothing)).then(|| remark(NO_TRACE))}
        {calls::view(table, chosen)}
    }
    .into_any()
}

impl VirtualTable {
    /// Follows the shared selection. If it is a row of this table the cursor goes to it; otherwise it narrows the
    /// table.
    fn follow_selection(self) {
        let table = self.table_query.read_untracked().table;
        Effect::new(move || match self.navigator.focus.get() {
            Some(focus) if table.has_row(&focus) => {
                if self.picked.write_value().take().as_ref() != Some(&focus) {
                    spawn_local(self.scroll_to_row(focus));
                }
            }
            focus => self.change(|table_query| {
                table_query.focus = focus.clone().filter(|focus| !matches!(focus, Focus::Idle(_)))
            }),
        });
    }

    /// Finds the selected row again when another order, filter or report has moved it.
    fn keep_cursor_on_selection(self) {
        let changes = move || {
            self.workspace.shown.track();
            self.table_query.get()
        };
        let find_again = move |table_query: &TableQuery, _: Option<&TableQuery>, _| {
            let Some(row) = self.navigator.focus.get_untracked().filter(|it| table_query.table.has_row(it)) else {
                return self.cursor.set(Some(0));
            };
            // A search shows its first match, if it hides the selection.
            let otherwise = (!table_query.filter.is_empty()).then_some(0);
            let query = Query::Position { table_query: table_query.clone(), row };
            spawn_local(async move {
                let answer = self.workspace.explore(query).await;
                self.cursor.try_set(if let Answer::Position { row, .. } = answer { Some(row) } else { otherwise });
            });
        };
        Effect::watch(changes, find_again, false);
    }

    /// Puts the cursor on a row and scrolls to it. If the filter or the selection hides the row, both are cleared.
    async fn scroll_to_row(self, focus: Focus) {
        let workspace = self.workspace;
        // The table may have been closed before this runs, or during any wait.
        let Some(current) = self.table_query.try_get_untracked() else { return };
        let mut cursor = None;
        for table_query in [current.clone(), TableQuery { focus: None, filter: String::new(), ..current }] {
            let query = Query::Position { table_query: table_query.clone(), row: focus.clone() };
            if let Answer::Position { row, listed } = workspace.explore(query).await {
                if self.table_query.try_update(|current| *current = table_query).is_none() {
                    return;
                }
                cursor = Some(row);
                self.first.set(row.saturating_sub(VISIBLE_ROWS / 2).min(listed.saturating_sub(VISIBLE_ROWS)));
                break;
            }
        }
        self.cursor.try_set(cursor);
        // The scroll bar can follow only once the table has its length. The worker answers in order, so by the end of
        // this query the rows have arrived.
        workspace.explore(Query::Name(focus)).await;
        request_animation_frame(move || {
            if let Some(first) = self.first.try_get_untracked() {
                self.scroll_to(first);
            }
        });
    }

    /// Changes the order, filter or selection, and returns to the top.
    fn change(self, change: impl FnOnce(&mut TableQuery)) {
        self.table_query.update(change);
        self.scroll_to(0);
    }

    fn hidden_rows(self) -> f64 {
        self.listed.get().saturating_sub(VISIBLE_ROWS) as f64
    }

    /// How far the table scrolls, in CSS pixels.
    fn scroll_range(self) -> f64 {
        (self.hidden_rows() * ROW_HEIGHT).min(MAX_SCROLL_RANGE)
    }

    fn pixels_per_row(self) -> f64 {
        untrack(|| self.scroll_range().max(1.0) / self.hidden_rows().max(1.0))
    }

    fn on_scroll(self) {
        let Some(scroller) = self.scroller.get_untracked() else { return };
        let first = (f64::from(scroller.scroll_top()) / self.pixels_per_row()).round();
        self.first.set(first.min(untrack(|| self.hidden_rows())) as usize);
    }

    fn scroll_to(self, first: usize) {
        self.first.set(first);
        if let Some(scroller) = self.scroller.get_untracked() {
            scroller.set_scroll_top((first as f64 * self.pixels_per_row()).round() as i32);
        }
    }

    fn pick(self, row: usize) {
        self.cursor.set(Some(row));
        self.scroll_to(self.first.get_untracked().clamp(row.saturating_sub(VISIBLE_ROWS - 1), row));
    }

    fn select(self, focus: Focus) {
        if self.navigator.focus.read_untracked().as_ref() != Some(&focus) {
            self.picked.set_value(Some(focus.clone()));
            self.navigator.adjust(|route| route.focus = Some(focus));
        }
    }

    fn key(self, event: &KeyboardEvent) {
        let cursor = self.cursor.get_untracked().unwrap_or(0);
        let wanted = match event.key().as_str() {
            "ArrowDown" => cursor + 1,
            "ArrowUp" => cursor.saturating_sub(1),
            "PageDown" => cursor + VISIBLE_ROWS,
            "PageUp" => cursor.saturating_sub(VISIBLE_ROWS),
            "Home" => 0,
            "End" => usize::MAX,
            _ => return,
        };
        event.prevent_default();
        let row = wanted.min(self.listed.get_untracked().saturating_sub(1));
        self.pick(row);
        let query = Query::Rows { table_query: self.table_query.get_untracked(), first: row, count: 1 };
        spawn_local(async move {
            if let Answer::Rows(mut page) = self.workspace.explore(query).await
                && self.cursor.try_get_untracked() == Some(Some(row))
                && let Some(picked) = page.rows.pop()
            {
                self.select(picked.focus);
            }
        });
    }

    fn heading(self, column: TableColumn) -> AnyView {
        let title = self.table_query.read_untracked().table.heading(column);
        let order = move || {
            self.table_query.with(|query| {
                (query.sort_by == column).then_some(if query.descending { "descending" } else { "ascending" })
            })
        };
        let sort = move |_| {
            self.change(|table_query| {
                table_query.descending =
                    if table_query.sort_by == column { !table_query.descending } else { is_numeric(column) };
                table_query.sort_by = column;
            });
        };
        view! {
            <div role="columnheader" class=cell_class(column) aria-sort=order>
                <button on:click=sort>{title}</button>
            </div>
        }
        .into_any()
    }

    fn row(self, index: usize, row: &TableRow) -> AnyView {
        let cell = |(&column, text): (&TableColumn, &String)| {
            view! { <div role="gridcell" class=cell_class(column)>{text.clone()}</div> }
        };
        let columns = self.table_query.read_untracked().table.columns();
        let selected = move || (self.cursor.get() == Some(index)).to_string();
        let focus = row.focus.clone();
        let pick = move |_| {
            self.pick(index);
            self.select(focus.clone());
        };
        view! {
            <div role="row" aria-rowindex=(index + 2).to_string() aria-selected=selected on:click=pick>
                {columns.iter().zip(&row.cells).map(cell).collect_view()}
            </div>
        }
        .into_any()
    }
}

fn is_numeric(column: TableColumn) -> bool {
    column.format() != CellFormat::Text
}

fn cell_class(column: TableColumn) -> Option<&'static str> {
    is_numeric(column).then_some("number")
}

#[derive(Clone, Copy)]
enum ExportTarget {
    Clipboard,
    CsvFile,
}

/// The buttons that copy or download the listed rows.
fn exports(table_query: RwSignal<TableQuery>) -> AnyView {
    let (workspace, status) = (Workspace::get(), RwSignal::new(""));
    let export = move |target: ExportTarget| {
        let table_query = table_query.get_untracked();
        let table = table_query.table;
        let separator = match target {
            ExportTarget::Clipboard => '\t',
            ExportTarget::CsvFile => ',',
        };
        status.set("");
        spawn_local(async move {
            let Answer::Text(text) = workspace.explore(Query::Text { table_query, separator }).await else { return };
            let done = match target {
                ExportTarget::Clipboard => browser::copy(&text).await.map(|()| "Copied"),
                ExportTarget::CsvFile => save_csv(table, &text).map(|()| ""),
            };
            match done {
                Ok(message) => {
                    workspace.alert.set(None);
                    status.try_set(message);
                }
                Err(message) => workspace.alert.set(Some(message.into())),
            }
        });
    };
    view! {
        <span class="actions">
            <span class="muted" aria-live="polite">{move || status.get()}</span>
            {button("Copy rows", move || export(ExportTarget::Clipboard))}
            {button("Download CSV", move || export(ExportTarget::CsvFile))}
        </span>
    }
    .into_any()
}

fn save_csv(table: Table, text: &str) -> Result<(), &'static str> {
    let file_name = match table {
        Table::Operations => "operations.csv",
        Table::Kernels => "kernels.csv",
    };
    // The byte order mark is how a spreadsheet knows UTF-8.
    let file = gloo_file::Blob::new_with_options(format!("\u{feff}{text}").as_str(), Some("text/csv"));
    browser::save(file.as_ref(), file_name).map_err(|_| "The browser did not let the page save the table.")
}
