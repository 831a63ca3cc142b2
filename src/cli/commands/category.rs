//! Implements `skillstow category`.

use clap::builder::styling::Style;

use crate::catalog::Category;
use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::cli::json;
use crate::cli::line::{BOLD, DIM, Line};
use crate::cli::ui::Ui;
use crate::home::Home;
use crate::ops::curation::categories::{
    list_categories, plan_category_add, plan_category_remove, plan_starter_categories,
};
use crate::util::error::Result;

/// List, add and remove the categories that skills are classified by
#[derive(clap::Args)]
#[command(after_help = "Examples:
  skillstow category add --starter
  skillstow category add data/geo --description 'Maps' --keyword gis --keyword geojson")]
pub(in crate::cli) struct CategoryArgs {
    #[command(subcommand)]
    command: Option<CategoryCommand>,
}

#[derive(clap::Subcommand)]
enum CategoryCommand {
    /// List the categories, with how many skills each has
    #[command(after_help = "Examples:\n  skillstow category list --json")]
    List,
    /// Add a category, or change its description or keywords
    #[command(alias = "create")]
    Add {
        /// `area` or `area/family`
        #[arg(required_unless_present = "starter")]
        name: Option<Category>,
        /// What it is for
        #[arg(long, value_name = "TEXT")]
        description: Option<String>,
        /// A word or phrase by which `classify --suggest` knows it. May repeat
        #[arg(long, value_name = "WORD")]
        keyword: Vec<String>,
        /// Add a small general taxonomy instead
        #[arg(long, conflicts_with_all = ["name", "description", "keyword"])]
        starter: bool,
    },
    /// Remove a category, from its skills too
    #[command(after_help = "Examples:\n  skillstow category remove code/review")]
    Remove {
        /// `area` or `area/family`
        name: Category,
    },
}

impl CategoryArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let command = self.command.unwrap_or(CategoryCommand::List);
        let home = match command {
            CategoryCommand::List => context.home()?,
            _ => context.home_to_change()?,
        };
        let plan = match command {
            CategoryCommand::List => return list(context.ui, &home),
            CategoryCommand::Add {
                name: Some(name),
                description,
                keyword,
                ..
            } => plan_category_add(&home, name, description, keyword.into_iter().collect())?,
            CategoryCommand::Add { name: None, .. } => plan_starter_categories(&home)?,
            CategoryCommand::Remove { name } => plan_category_remove(&home, name)?,
        };
        context.carry_out(&home, plan)
    }
}

fn list(ui: &Ui, home: &Home) -> Result<Exit> {
    let categories = list_categories(home)?;
    ui.print_json(&json::Categories {
        categories: &categories,
    })?;
    let width = categories
        .iter()
        .map(|category| category.name.as_str().len())
        .max()
        .unwrap_or(0);
    for category in &categories {
        let style = if category.name.family().is_some() {
            Style::new()
        } else {
            BOLD
        };
        let line = Line::new()
            .styled(style, format_args!("{:width$}", category.name))
            .text(format_args!(" {:>5}  ", category.skills))
            .styled(DIM, &category.description);
        ui.out(line);
    }
    if categories.is_empty() {
        let add = ui.suggest(&["category", "add", "--starter"]);
        ui.hint(format_args!("there is no category yet; run `{add}`"));
    }
    Ok(Exit::Done)
}
