//! From a key to a change: ask for what is missing, preview, apply, and then offer to deploy.

use ratatui::style::Stylize as _;

use super::actions::{Action, Word};
use super::app::App;
use super::choices::{Condition, Question};
use super::dialog::{Answer, Dialog, Page, Picker, Scrolled};
use super::rows::Row;
use super::text::Lines;
use super::work::Lane;
use super::{Backend, Transcript, actions, text};

/// A command that is being put together.
struct Draft {
    done: Vec<String>,
    rest: &'static [Word],
    row: Option<Row>,
    keys: Vec<String>,
}

fn preview(backend: &Backend, words: &[String]) -> Transcript {
    (backend.run)(&[words, &["--dry-run".into(), "--verbose".into()]].concat())
}

impl App {
    pub(super) fn begin(&mut self, action: &Action) {
        let (row, keys) = (self.current_row(), self.chosen_keys());
        self.complete(Draft { done: Vec::new(), rest: action.words, row, keys });
    }

    fn complete(&mut self, mut draft: Draft) {
        let (key, place) =
            draft.row.as_ref().map(|row| (row.key.clone(), row.place.clone())).unwrap_or_default();
        while let Some((word, rest)) = draft.rest.split_first() {
            draft.rest = rest;
            match *word {
                Word::Fixed(word) => draft.done.push(word.into()),
                Word::Each(flag) => {
                    draft.done.extend(draft.keys.iter().map(|key| format!("{flag}{key}")))
                }
                Word::Key => draft.done.push(key.clone()),
                Word::Place(flag) => draft.done.extend(
                    place.iter().zip([flag, ""]).map(|(word, flag)| format!("{flag}{word}")),
                ),
                Word::Folder => {
                    draft.done.extend(place.first().map(|folder| format!("--to={folder}")))
                }
                Word::Asked(flag, question) => return self.ask(draft, flag, question, key),
            }
        }
        self.wait_for(
            move |backend| (preview(backend, &draft.done), draft.done),
            |app, (shown, words)| app.show_plan("Preview", &words, &shown, Vec::new()),
        );
    }

    fn wait_for<T: Send + 'static>(
        &mut self,
        work: impl FnOnce(&Backend) -> T + Send + 'static,
        then: impl FnOnce(&mut Self, T) + Send + 'static,
    ) {
        self.dialog = Some(Dialog::Waiting { is_writing: false });
        self.workers.ask(Lane::Dialog, work, |app, outcome| {
            app.dialog = None;
            then(app, outcome);
            if matches!(&app.dialog, Some(Dialog::Page(page)) if page.on_consent.is_some()) {
                // No key that was pressed before a plan was shown can be consent to it.
                app.typed_ahead.clear();
            }
            app.take_typed_ahead();
        });
    }

    fn ask(&mut self, mut draft: Draft, flag: &'static str, question: Question, key: String) {
        self.wait_for(
            move |backend| question.choices(&(backend.open)()?, &key),
            move |app, choices| {
                let (labels, values): (_, Vec<_>) = match choices {
                    Ok(choices) => {
                        choices.into_iter().map(|choice| (choice.label, choice.value)).unzip()
                    }
                    Err(error) => return app.show("Error", text::of_error(&error)),
                };
                app.dialog = Some(Dialog::Picker(Picker::new(
                    question.prompt(),
                    labels,
                    question.is_open(),
                    move |app, answer| {
                        let value = match answer {
                            Answer::Chosen(at) => values[at].clone(),
                            // Alone, it would be read as a flag.
                            Answer::Typed(text) if flag.is_empty() => {
                                text.trim_start_matches('-').into()
                            }
                            Answer::Typed(text) => text,
                        };
                        draft.done.extend(
                            (!value.is_empty() || question != Question::Reason)
                                .then(|| format!("{flag}{value}")),
                        );
                        app.complete(draft);
                    },
                )));
            },
        );
    }

    pub(super) fn show(&mut self, title: &str, lines: Lines) {
        self.dialog = Some(Dialog::Page(Page {
            title: title.into(),
            text: Scrolled::new(lines),
            on_consent: None,
        }));
    }

    fn show_plan(&mut self, title: &str, words: &[String], shown: &Transcript, mut lines: Lines) {
        const NAMED: usize = 12;
        let named =
            shlex::try_join(words.iter().take(NAMED).map(String::as_str)).unwrap_or_default();
        let command = format!("skillstow {named}{}", if words.len() > NAMED { " …" } else { "" });
        lines.extend(
            [text::span(command).dim().into(), Default::default()]
                .into_iter()
                .chain(text::of_output(&shown.text)),
        );
        let on_consent = shown.plan.as_ref().map(|id| [words, &[format!("--plan={id}")]].concat());
        self.dialog = Some(Dialog::Page(Page {
            title: title.into(),
            text: Scrolled::new(lines),
            on_consent,
        }));
    }

    pub(super) fn apply(&mut self, words: Vec<String>) {
        let work = move |backend: &Backend| {
            let (outcome, sync) = ((backend.run)(&words), ["sync".to_owned()]);
            // After an undo, a sync could only offer to reverse it.
            let may_deploy = outcome.is_done && !matches!(&*words[0], "sync" | "undo");
            let deployment = may_deploy.then(|| preview(backend, &sync));
            (outcome, deployment.filter(|deployment| deployment.plan.is_some()), sync)
        };
        self.wait_for(work, |app, (outcome, deployment, sync)| {
            app.after_own_change();
            let lines = text::of_output(&outcome.text);
            let applied =
                lines.iter().rev().find(|line| line.to_string().starts_with("Applied")).cloned();
            let has_warning =
                lines.iter().any(|line| line.to_string().contains("the change is made, but"));
            match (applied, deployment) {
                (Some(applied), Some(deployment)) if !has_warning => {
                    app.show_plan("Deploy now?", &sync, &deployment, vec![applied])
                }
                (Some(applied), None) if outcome.is_done && !has_warning => {
                    app.notice = Some(applied)
                }
                (None, _) if !outcome.is_done => app.show("Not applied", lines),
                _ => app.show("Outcome", lines),
            }
        });
        self.dialog = Some(Dialog::Waiting { is_writing: true });
    }

    pub(super) fn offer_actions(&mut self) {
        let offered: Vec<_> = actions::offered(self.view, self.current_row().as_ref()).collect();
        let labels =
            offered.iter().map(|action| format!("{}  {}", action.key, action.label)).collect();
        self.dialog =
            Some(Dialog::Picker(Picker::new("Do what?", labels, false, move |app, answer| {
                if let Answer::Chosen(at) = answer {
                    app.begin(offered[at]);
                }
            })));
    }

    pub(super) fn offer_filters(&mut self) {
        self.wait_for(
            |backend| Condition::all(&(backend.open)()?),
            |app, conditions| {
                let conditions = match conditions {
                    Ok(conditions) => conditions,
                    Err(error) => return app.show("Error", text::of_error(&error)),
                };
                let label = |condition| {
                    format!(
                        "{} {}",
                        if app.conditions.contains(condition) { "[x]" } else { "[ ]" },
                        condition.label()
                    )
                };
                let labels = conditions.iter().map(label).collect();
                app.dialog = Some(Dialog::Picker(Picker::new(
                    "Filter by what?",
                    labels,
                    false,
                    move |app, answer| {
                        if let Answer::Chosen(at) = answer {
                            app.toggle_condition(&conditions[at]);
                        }
                    },
                )));
            },
        );
    }
}
